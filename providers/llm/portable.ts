// What one model wrote, in a form that any API accepts.
import { createHash } from 'node:crypto'
import { isObject, parseJson } from '../../base/json.ts'
import type { Image, ModelCall, Reply } from '../../seams/llm.ts'

/** Half a character can hide in opaque state and in a tool's description, where history does not look. */
export function wellFormed<Value>(value: Value): Value {
  if (typeof value === 'string') return value.toWellFormed() as Value
  if (Array.isArray(value)) return value.map(wellFormed) as Value
  if (!isObject(value)) return value
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key.toWellFormed(), wellFormed(item)])) as Value
}

/** The same for a call and its result, and in every request. */
export function portableId(id: string): string {
  return /^[\w-]{1,64}$/.test(id) ? id : `call_${createHash('sha256').update(id).digest('hex').slice(0, 24)}`
}

/** A model can make up any name, and can write half a character as an escape. */
export function portableCall({ id, name, args }: ModelCall): ModelCall {
  const parsed = /\\ud[89a-f]/i.test(args) ? parseJson(args) : undefined
  const mended = JSON.stringify(wellFormed(parsed))
  return {
    id,
    name: name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed',
    args: mended === JSON.stringify(parsed) ? args : mended,
  }
}

export function dataUrl({ mediaType, base64 }: Image): string {
  return `data:${mediaType};base64,${base64}`
}

/** Servers say `stop` despite calls. A refusal may have cut a call short, so its calls are dropped. */
export function finished(reply: Omit<Reply, 'finish'>, cut?: 'length' | 'refusal'): Reply {
  const { text, reasoning, usage } = reply
  if (cut === 'refusal') return { text, reasoning, usage, calls: [], finish: cut }
  const calls = reply.calls.map((call) => ({ ...call, args: call.args || (cut ? '' : '{}') }))
  return { ...reply, calls, finish: cut ?? (calls.length > 0 ? 'calls' : 'stop') }
}
