// A server can put any JSON where its protocol has a string. A reply is sent back in every later request, so a single
// odd value would make them all fail. Replies are mended as they arrive, and again when they are taken from a log.
import type { Reply, Usage } from '../seams/llm.ts'
import { isObject } from './json.ts'

/** The fields of a reply's opaque state that are text in every protocol. */
const textFields = new Set(['type', 'id', 'text', 'thinking', 'signature', 'data', 'encrypted_content', 'refusal'])

export function asText(value: unknown): string {
  if (typeof value === 'string') return value
  return value === undefined || value === null ? '' : JSON.stringify(value)
}

/** The reply with the types that it claims to have. Opaque state cannot be mended, so it is dropped if it is odd. */
export function mendReply<Given extends Reply>(reply: Given): Given {
  const { opaque, ...rest } = reply
  return {
    ...rest,
    text: asText(reply.text),
    reasoning: asText(reply.reasoning),
    calls: reply.calls.map((call) => ({
      ...call,
      id: asText(call.id),
      name: asText(call.name),
      args: asText(call.args),
    })),
    ...(reply.usage && { usage: mendUsage(reply.usage) }),
    ...(opaque !== undefined && !hasOddText(opaque) && { opaque }),
  } as Given
}

function mendUsage(usage: Usage): Usage {
  const count = (value: unknown): number => (typeof value === 'number' && value > 0 && value < 2 ** 53 ? value : 0)
  return {
    ...usage,
    inputTokens: count(usage.inputTokens),
    outputTokens: count(usage.outputTokens),
    cacheReadTokens: count(usage.cacheReadTokens),
    cacheWriteTokens: count(usage.cacheWriteTokens),
  }
}

function hasOddText(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(hasOddText)
  if (!isObject(value)) return false
  return Object.entries(value).some(([key, item]) =>
    textFields.has(key) ? item !== null && item !== undefined && typeof item !== 'string' : hasOddText(item),
  )
}
