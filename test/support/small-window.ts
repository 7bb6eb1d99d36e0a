// A scripted model whose context window can overflow, for tests of compaction.
import { expect } from 'vitest'
import { ModelError } from '../../seams/llm.ts'
import { replyOf } from './harness.ts'
import { place } from './place.ts'

export const configured = (yaml: string) => place({ '../home/config.yaml': yaml })
export const windowed = (tokens: number) =>
  configured(`llm: { config: { models: { scripted/model: { contextTokens: ${tokens} } } } }`)
export const sizeOf = (request) =>
  Math.ceil(JSON.stringify([request.system, request.tools, request.messages]).length / 4)
export const usage = (inputTokens: number, cacheReadTokens = 0) => ({
  inputTokens,
  outputTokens: 10,
  cacheReadTokens,
  cacheWriteTokens: 0,
})
export const emit = { name: 'emit', description: '', input: {}, readOnly: true, run: ({ chars }) => 'x'.repeat(chars) }

/** A model with a real window, which takes this many steps. */
export function worker(window: number, steps: number, chars: number) {
  let step = 0
  return (request) => {
    if (sizeOf(request) > window) throw new ModelError('overflow', 'Too long.')
    const answered = request.messages.flatMap((message) => message.callId ?? [])
    expect(request.messages.flatMap((message) => message.calls?.map(({ id }) => id) ?? [])).toEqual(answered)
    expect(JSON.stringify(request.messages[0])).toContain('THE TASK')
    if (request.tools.length === 0) return { text: `Did ${step} steps.`, usage: usage(sizeOf(request)) }
    return { ...replyOf(++step < steps ? { tool: 'emit', args: { chars } } : 'Done.'), usage: usage(sizeOf(request)) }
  }
}
