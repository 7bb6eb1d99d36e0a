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

/** What a model put in a Markdown fence, or else the whole text. */
export function withoutFence(text: string): string {
  // JSON has no line that starts with a backtick, so a fence on lines of its own is never part of the value.
  const fence = /^[ \t]*```\w*[ \t]*\r?\n([\s\S]*?)```[ \t]*$/m.exec(text) ?? /^```(?:json)?(.*)```$/.exec(text.trim())
  return fence?.[1] ?? text
}
