import { DshError, definePlugin } from '../../kernel/index.ts'
import type { Message, ModelRequest, Reply } from '../../seams/llm.ts'
import type { ModelStandIn, Outcome } from './attempt.ts'
import type { Step } from './suite.ts'

export const scriptedModel = 'scripted/solution'

export interface Counter {
  method: string
  count(text: string): number
}

export async function tokenCounter(): Promise<Counter> {
  // Not a literal, so that the build leaves this large development dependency out.
  const name = 'gpt-tokenizer/encoding/o200k_base'
  const tokenizer: typeof import('gpt-tokenizer/encoding/o200k_base') | undefined = await import(name).catch(() => {})
  if (!tokenizer)
    return {
      method: 'estimated at four bytes each, since gpt-tokenizer is not installed',
      count: (text) => Math.ceil(Buffer.byteLength(text) / 4),
    }
  return {
    method: 'counted with o200k_base',
    count: (text) => tokenizer.countTokens(text, { disallowedSpecial: new Set() }),
  }
}

/** Adds the size of what a scripted model was sent, and of what it said. */
export function withUsage(reply: Reply, { system, tools, messages }: ModelRequest, { count }: Counter): Reply {
  const size = (texts: string[]): number => texts.reduce((sum, text) => sum + count(text), 0)
  const inputTokens = size([system, JSON.stringify(tools), ...messages.flatMap(textsOf)])
  const outputTokens = size(textsOf(reply))
  return { ...reply, usage: { inputTokens, outputTokens, cacheReadTokens: 0, cacheWriteTokens: 0 } }
}

/** A model that plays the steps, one for each request. */
export function player(steps: Step[], counter: Counter): ModelStandIn {
  let played = 0
  async function stream(_: string, request: ModelRequest): Promise<Reply> {
    return withUsage(replyOf(grounded(steps[played++], played, request.messages), played), request, counter)
  }
  const plugin = definePlugin({
    name: 'scripted-model',
    inject: ['llm'],
    apply: (ctx) => ctx.llm.register(ctx, 'scripted', { assertReady() {}, stream }),
  })
  function conclude(outcome: Outcome): Outcome {
    if (!outcome.success || played >= steps.length) return outcome
    return {
      ...outcome,
      success: false,
      problem: `The turn ended after step ${played} of the ${steps.length} scripted.`,
    }
  }
  return { plugin, conclude }
}

/** A script cannot react, so it may go on only while the results are those that it was written for. */
function grounded(step: Step | undefined, number: number, messages: Message[]): Step {
  const fault = (why: string): DshError => new DshError('script-failed', `Step ${number} of the script ${why}`)
  const results = messages.filter((message) => message.role === 'tool')
  const failed = results.find(({ isError }) => isError)
  if (failed) throw fault(`follows a failed call: ${failed.text}`)
  if (!step) throw fault('is missing.')
  const unseen = step.saw.find((wanted) => !results.some(({ text }) => text.includes(wanted)))
  if (unseen) throw fault(`relies on ${JSON.stringify(unseen)}, which no result has shown.`)
  return step
}

function replyOf({ code, description, texts, calls = [], answer = '' }: Step, number: number): Reply {
  const named = (code ? [{ run_code: { code, description, texts } }] : calls).flatMap((call) => Object.entries(call))
  return {
    text: answer,
    reasoning: '',
    calls: named.map(([name, args], at) => ({ id: `call_${number}_${at}`, name, args: JSON.stringify(args) })),
    finish: answer ? 'stop' : 'calls',
  }
}

function textsOf(message: Message | Reply): string[] {
  return [message.text, ...('calls' in message ? message.calls.flatMap(({ name, args }) => [name, args]) : [])]
}
