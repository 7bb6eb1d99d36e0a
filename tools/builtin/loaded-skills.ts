import { z } from 'zod'
import { CallTree, walk } from '../../base/call-tree.ts'
import { isRunCode, outermost } from '../../base/calls.ts'
import { lastOf } from '../../base/events.ts'
import { perSession } from '../../base/sessions.ts'
import { cutMiddle } from '../../base/text.ts'
import type { Injected } from '../../kernel/index.ts'
import type { Agent, PromptPart } from '../../seams/agent.ts'
import type { Json } from '../../seams/json.ts'
import type { Call, Tool } from '../../seams/tools.ts'

export const skillOutput = z.object({
  name: z.string(),
  folder: z.string(),
  file: z.string(),
  content: z.string(),
  files: z.array(z.string()),
})

type Loaded = z.output<typeof skillOutput>
/** `call` loaded it, under `top`. */
type Load = Loaded & { call: number; top: number }

const maxChars = 40_000
/** For all skills together. More could keep compaction from making room. */
const keptChars = 24_000

export function skillText({ name, folder, content, files }: Loaded): string {
  const body = cutMiddle(content, maxChars, (missing) => `[${missing} characters cut. The skill tool returns them.]`)
  const others = files.length > 0 ? `\n\nIts other files, which the skill tool reads: ${files.join(', ')}` : ''
  return `<skill name=${JSON.stringify(name)} folder=${JSON.stringify(folder)}>\n${body}${others}\n</skill>`
}

function loadOf(value: Json | undefined, call: number, top: number): Load[] {
  const { data } = skillOutput.safeParse(value)
  return data?.file === 'SKILL.md' ? [{ ...data, call, top }] : []
}

const loadsOf = perSession((session) =>
  new CallTree(session.read()).roots.flatMap((top) =>
    [...walk([top])].flatMap(({ id, call, result }) =>
      call.tool === 'skill' ? loadOf(result?.data.value, id, top.id) : [],
    ),
  ),
)

const latest = (loads: Load[]): Load[] => [...new Map(loads.map((load) => [load.name, load])).values()]

/** Keeps a loaded skill before the model: when a program does not return it, and when compaction removes it. */
export function keepLoadedSkills(ctx: Injected<'prompt'>, tool: Tool, has: (agent: Agent) => boolean): void {
  const loading = new WeakSet<Call>()
  ctx.on('tools/result', (call, { value }) => {
    if (call.tool !== tool) return
    loadsOf(call.agent.session).push(...loadOf(value, call.id, outermost(call).id))
    if (call.parent) loading.add(outermost(call))
  })

  ctx.on('tools/post-execute', async ({ call }, next) => {
    const outcome = await next()
    if (!loading.has(call) && !(call.earlier && call.tool.composite && has(call.agent))) return outcome
    const shown = isRunCode(call.tool) && outcome.status === 'ok' ? (call.tool.render?.(outcome.value) ?? '') : ''
    for (const load of latest(loadsOf(call.agent.session).filter(({ top }) => top === call.id))) {
      const forms = [load.content, JSON.stringify(load.content)]
      if (!forms.some((form) => shown.includes(form))) call.notes.push(`A skill was loaded.\n${skillText(load)}`)
    }
    return outcome
  })

  ctx.prompt.section(ctx, { name: 'loaded skills', order: 95, read: (agent) => (has(agent) ? kept(agent) : undefined) })
}

/** The skills whose messages compaction has cut. It changes only with compaction, so a load announces nothing. */
function kept({ session }: Agent): PromptPart | undefined {
  const summary = lastOf(session.history, 'context/summary')
  const shorten = lastOf(session.history, 'context/shorten')
  const before = Math.max(summary?.seq ?? 0, shorten?.data.before ?? 0)
  const loads = before > 0 ? latest(loadsOf(session).filter(({ call }) => call < before)) : []
  if (loads.length === 0) return undefined
  let room = keptChars
  const parts = loads
    .sort((a, b) => b.call - a.call)
    .map((load) => {
      const text = skillText(load)
      if (text.length > room)
        return { call: load.call, text: `${load.name} is too long to keep. Load it again to use it.` }
      room -= text.length
      return { call: load.call, text }
    })
  const textOf = (some: typeof parts): string =>
    ['# Skills you have loaded', ...some.map(({ text }) => text)].join('\n\n')
  return {
    text: textOf(parts),
    state: parts.map(({ call }) => call),
    update: (told) => textOf(parts.filter(({ call }) => !(Array.isArray(told) && told.includes(call)))),
  }
}
