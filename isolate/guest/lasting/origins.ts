import { quote } from '../primordials.ts'

const maxOriginDepth = 5
let following = false

/** For each object that came from a tool, its TypeScript type. */
export const origins = new WeakMap<object, string>()

export const isObject = (value: unknown): value is object =>
  typeof value === 'function' || (typeof value === 'object' && value !== null)

export function followOrigins(): void {
  following = true
}

/** Notes which tool's result, and which part of it, each object is. The check takes their types from that. */
export function noteResult(toolName: string, result: unknown): void {
  if (!following) return
  const path = toolName.replace('.', '\n').split('\n')
  noteOrigin(result, `Awaited<ReturnType<(typeof tools)${path.map((name) => `[${quote(name)}]`).join('')}>>`, 0)
}

function noteOrigin(value: unknown, type: string, depth: number): void {
  if (!isObject(value) || depth > maxOriginDepth) return
  if (Array.isArray(value)) {
    const itemType = `NonNullable<${type}>[number]`
    for (const item of value) noteOrigin(item, itemType, depth + 1)
    return
  }
  origins.set(value, type)
  for (const [key, part] of Object.entries(value)) {
    if (isObject(part)) noteOrigin(part, `NonNullable<${type}>[${quote(key)}]`, depth + 1)
  }
}
