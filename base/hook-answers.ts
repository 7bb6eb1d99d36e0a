import { inspect } from 'node:util'
import { DshError } from '../kernel/index.ts'
import { isObject } from './json.ts'
import { brief } from './text.ts'

/** The error for an answer that a hook does not take. Whatever the hook was asked about does not go ahead. */
export function notUnderstood(hook: string, plugin: string, answer: unknown, expected: string): DshError {
  return new DshError(
    'hook-invalid',
    `Plugin ${plugin} answered ${hook} with ${brief(describe(answer), 120)}. Expected ${expected}.`,
  )
}

/** An answer may hold the very result that its hook meant to withhold, so the values of most keys are left out. */
function describe(answer: unknown): string {
  if (Array.isArray(answer)) return 'an array'
  if (typeof answer === 'string' && answer.length > 20) return 'a text'
  if (!isObject(answer)) return inspect(answer)
  const entries = Object.entries(answer).map(([key, value]) =>
    ['kind', 'status', 'stop'].includes(key) ? `${key}: ${inspect(value, { depth: 0 })}` : key,
  )
  return `{ ${entries.join(', ')} }`
}
