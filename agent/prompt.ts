import { createHash } from 'node:crypto'
import { lastOf } from '../base/events.ts'
import { compareText } from '../base/text.ts'
import { type Context, definePlugin } from '../kernel/index.ts'
import type { Agent, PromptPart, PromptSection } from '../seams/agent.ts'
import type { SessionEvent } from '../seams/events.ts'
import type { Json, JsonObject } from '../seams/json.ts'

type Named = PromptPart & { name: string; state: Json }

export default definePlugin({
  name: 'prompt',
  apply(ctx) {
    const sections = new Set<{ owner: Context; section: PromptSection }>()

    async function read(agent: Agent): Promise<Named[]> {
      const visible = [...sections].filter(({ owner }) => agent.ctx.sees(owner)).map(({ section }) => section)
      visible.sort((a, b) => a.order - b.order || compareText(a.name, b.name))
      const parts = await Promise.all(
        visible.map(async (section) => ({ name: section.name, part: await section.read(agent) })),
      )
      return parts.flatMap(({ name, part }) => (part ? { ...part, name, state: part.state ?? digest(part.text) } : []))
    }

    ctx.provide('prompt', {
      section(owner, section) {
        return owner.effect(() => {
          const entry = { owner, section }
          sections.add(entry)
          return () => void sections.delete(entry)
        })
      },
      assemble: async (agent) => join(await read(agent)),
      async tell(agent) {
        const { session } = agent
        const parts = await read(agent)
        const told = toldSoFar(session.history)
        if (!told) return void session.append('request/system', { text: join(parts), told: statesOf(parts) })
        const gone = Object.keys(told).filter(
          (name) => told[name] !== null && !parts.some((part) => part.name === name),
        )
        const changed = parts.filter(({ name, state }) => JSON.stringify(state) !== JSON.stringify(told[name]))
        if (changed.length + gone.length === 0) return
        const updates = await Promise.all(
          changed.map((part) => part.update?.(told[part.name] ?? undefined) ?? part.text),
        )
        const text = [
          '[Notice from dsh] Since your instructions were written:',
          ...updates,
          ...gone.map((name) => `The part on ${name} does not apply any more.`),
        ]
        const states = { ...statesOf(changed), ...Object.fromEntries(gone.map((name) => [name, null])) }
        session.append('user/message', { text: text.join('\n\n'), source: 'notice', told: states })
      },
    })
  },
})

const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 12)
const join = (parts: Named[]): string =>
  parts
    .map(({ text }) => text)
    .filter(Boolean)
    .join('\n\n')
const statesOf = (parts: Named[]): JsonObject => Object.fromEntries(parts.map(({ name, state }) => [name, state]))

/** Nothing if the model has had no system prompt since the last compaction. */
function toldSoFar(history: readonly SessionEvent[]): JsonObject | undefined {
  const from = history.findLastIndex(({ type }) => type === 'request/system' || type === 'context/summary')
  const system = lastOf(history.slice(from, from + 1), 'request/system')
  if (!system) return undefined
  const notices = history.slice(from).map((event) => (event.type === 'user/message' ? event.data.told : undefined))
  return Object.assign({}, system.data.told, ...notices)
}
