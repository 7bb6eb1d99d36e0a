import type { Json } from '../../seams/json.ts'

/** A host value as JSON, by the rules for a program's value. It is not copied if it is JSON already. */
export function toJson(value: unknown): Json {
  return isJson(value, 0) ? (value as Json) : JSON.parse(JSON.stringify(value, convert) ?? 'null')
}

function convert(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return String(value)
  if (value instanceof Map) return Object.fromEntries(value)
  if (value instanceof Set || value instanceof Uint8Array) return [...value]
  return value instanceof Error ? { name: value.name, message: value.message } : value
}

function isJson(value: unknown, depth: number): boolean {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return true
  if (typeof value === 'number') return Number.isFinite(value)
  // This stops the walk of a cycle. JSON.stringify then reports where the cycle is.
  if (typeof value !== 'object' || depth > 200) return false
  if (Array.isArray(value)) {
    for (const item of value) if (!isJson(item, depth + 1)) return false
    return true
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return false
  for (const key in value) if (!isJson((value as Record<string, unknown>)[key], depth + 1)) return false
  return true
}
