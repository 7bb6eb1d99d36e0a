import type { Json, JsonObject } from '../seams/json.ts'

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Writes a path into a value as code would: `rows[0].name`. */
export function formatPath(path: readonly PropertyKey[]): string {
  const step = (key: PropertyKey): string =>
    typeof key === 'string' && /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`
  return path.map(step).join('').replace(/^\./, '')
}

export function parseJson(text: string): Json | undefined {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}
