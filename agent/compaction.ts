import { z } from 'zod'
import { lastOf } from '../base/events.ts'
import { modelOfTurn } from '../base/model-choice.ts'
import { perSession } from '../base/sessions.ts'
import { codeOf, definePlugin, type Injected } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import type { Input, SessionEvent } from '../seams/events.ts'
import { deriveMessages } from './history.ts'
import { charsPerToken, summariseHistory } from './summary.ts'

const imageTokens = 1500
const shortenedChars = 400
/** No agent can work in less, so an overflow below this says nothing of the window. */
const smallestWindow = 4000

/** What overflow errors have shown of a session's real window, and how many came in a row. */
const overflows = perSession(() => ({ tokens: Infinity, model: '', step: 0, count: 0 }))

/** Makes room by appending events that change how history is derived. The log itself stays whole. */
export default definePlugin({
  name: 'compaction',
  inject: ['llm'],
  config: z.strictObject({
    /** The share of the context window at which it starts. */ at: z.number().min(0.1).max(1).default(0.8),
  }),
  apply(ctx, { at }) {
    ctx.provide('compaction', {
      compact: async (agent, signal) => replaceHistory(ctx, agent, await windowOf(ctx, agent, signal), 0, signal),
    })

    ctx.on('agent/pre-step', async (step, next) => {
      const { agent, signal } = step
      const { session } = agent
      const verdict = await next()
      if ('stop' in verdict) return verdict
      const window = await windowOf(ctx, agent, signal, verdict.input)
      const used = measure(session.history) + verdict.input.reduce((sum, input) => sum + tokensOf(input), 0)
      // If the system prompt alone fills the window, compaction would come at every step and gain nothing.
      if (used < window * at || used - systemTokens(session.history) < window * 0.1) return verdict
      // Shortening restarts the cache, so it has to buy a good many steps.
      if (!shorten(agent, used - window * at * 0.7)) await replaceHistory(ctx, agent, window, window * 0.15, signal)
      return verdict
    })

    ctx.on('agent/request-failed', async (agent, error, signal) => {
      if (codeOf(error) !== 'model-overflow') return undefined
      const { history } = agent.session
      const seen = overflows(agent.session)
      const step = lastOf(history, 'step/start')?.seq ?? 0
      const used = measure(history)
      Object.assign(seen, {
        tokens: Math.max(used * 0.9, smallestWindow),
        model: modelOfTurn(agent),
        step,
        count: seen.step === step ? seen.count + 1 : 1,
      })
      if (seen.count === 1 && shorten(agent, used * 0.4)) return true
      const window = await windowOf(ctx, agent, signal)
      return (
        (seen.count <= 3 && (await replaceHistory(ctx, agent, window, seen.count === 1 ? window * 0.15 : 0, signal))) ||
        undefined
      )
    })
  },
})

async function windowOf(
  { llm }: Injected<'llm'>,
  agent: Agent,
  signal: AbortSignal,
  waiting?: Input[],
): Promise<number> {
  const model = modelOfTurn(agent, waiting)
  const { contextTokens } = await llm.facts(model, signal)
  const { maxTokens = 0 } = await llm.settings(model, signal)
  const seen = overflows(agent.session)
  return Math.min(Math.max(contextTokens - maxTokens, contextTokens / 2), seen.model === model ? seen.tokens : Infinity)
}

function tokensOf(message: {
  text: string
  reasoning?: string
  images?: unknown[]
  calls?: { args: string }[]
}): number {
  const texts = [message.text, message.reasoning ?? '', ...(message.calls ?? []).map(({ args }) => args)]
  return (
    texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0) / charsPerToken +
    (message.images?.length ?? 0) * imageTokens +
    10
  )
}

function eventTokens({ type, data }: SessionEvent): number {
  if (type === 'tool/message') return tokensOf(data) + (data.answer ? tokensOf(data.answer) : 0)
  return type === 'user/message' || type === 'assistant/message' ? tokensOf(data) : 0
}

function systemTokens(history: readonly SessionEvent[]): number {
  return tokensOf({
    text:
      (lastOf(history, 'request/system')?.data.text ?? '') +
      JSON.stringify(lastOf(history, 'request/settings')?.data.tools ?? []),
  })
}

/** The size of the next request: the model's own count where there is a current one, and an estimate for the rest. */
function measure(history: readonly SessionEvent[]): number {
  const from = history.findLastIndex(({ type }) => type === 'assistant/message' || type.startsWith('context/'))
  const last = history[from]
  const usage = last?.type === 'assistant/message' ? last.data.usage : undefined
  if (usage?.inputTokens)
    return history
      .slice(from + 1)
      .reduce((sum, event) => sum + eventTokens(event), usage.inputTokens + usage.outputTokens)
  return deriveMessages(history, { model: '', vision: true }).reduce(
    (sum, message) => sum + tokensOf(message),
    systemTokens(history),
  )
}

/** The events that the model still sees as they are. */
function since(history: readonly SessionEvent[], type: 'context/summary' | 'context/shorten'): readonly SessionEvent[] {
  const before = Math.max(lastOf(history, type)?.data.before ?? 0, lastOf(history, 'context/summary')?.data.before ?? 0)
  return history.slice(history.findLastIndex(({ seq }) => seq < before) + 1)
}

/** Cuts the results before the last two replies, if that frees this many tokens. */
function shorten({ session }: Agent, wanted: number): boolean {
  const events = since(session.history, 'context/shorten')
  const before = events.filter(({ type }) => type === 'assistant/message').at(-2)?.seq ?? 0
  const old = events.filter(({ seq, type }) => type === 'tool/message' && seq < before)
  const freed = old.reduce(
    (sum, event) => sum + Math.max(0, eventTokens(event) - (shortenedChars + 150) / charsPerToken),
    0,
  )
  if (freed >= wanted) session.append('context/shorten', { before, length: shortenedChars })
  return freed >= wanted
}

/** Summarises all but the last `keepTokens`. False if there is too little to summarise. */
async function replaceHistory(
  { llm }: Injected<'llm'>,
  agent: Agent,
  window: number,
  keepTokens: number,
  signal: AbortSignal,
): Promise<boolean> {
  const { history } = agent.session
  const events = since(history, 'context/summary').filter((event) => eventTokens(event) > 0)
  if (events.length < (lastOf(history, 'context/summary') ? 1 : 2)) return false
  let before = (history.at(-1)?.seq ?? 0) + 1
  let kept = 0
  for (const event of events.slice(1).toReversed()) {
    kept += eventTokens(event)
    if (kept > keepTokens) break
    // What is kept starts with a reply, so that no result is parted from its call.
    if (event.type === 'assistant/message') before = event.seq
  }
  agent.session.append('context/summary', { before, text: await summariseHistory(llm, agent, before, window, signal) })
  return true
}
