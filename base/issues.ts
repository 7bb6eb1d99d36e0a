import type { ZodType, z } from 'zod'
import { formatPath } from './json.ts'
import { nearest, nearMiss } from './nearest.ts'

/** Words what zod found wrong, one sentence a fault. `keysAt` gives the valid keys of the object at a path. */
export function describeIssues(
  issues: readonly z.core.$ZodIssue[],
  keysAt: (path: PropertyKey[]) => string[],
  prefix: PropertyKey[] = [],
): string {
  const describe = (issue: z.core.$ZodIssue): string[] => {
    const path = [...prefix, ...issue.path]
    if (issue.code === 'unrecognized_keys')
      return issue.keys.map((key) => unknownKey([...path, key], keysAt(issue.path)))
    const message = issue.message.replace(/^Invalid (input|option): /, '')
    return [path.length > 0 ? `${formatPath(path)}: ${message}.` : `${message}.`]
  }
  return issues.slice(0, 10).flatMap(describe).join(' ')
}

export function unknownKey(path: PropertyKey[], valid: string[]): string {
  const key = String(path.at(-1))
  const guess = nearMiss(key, valid)
  const other = valid.length > 0 ? ` The nearest is ${nearest(key, valid)}; the keys are ${valid.join(', ')}.` : ''
  return `Unknown key ${formatPath(path)}.${guess ? ` Did you mean ${guess}?` : other}`
}

/** The keys that a zod schema takes at a path. */
export function zodKeysAt(schema: ZodType | undefined, path: PropertyKey[]): string[] {
  if (!schema) return []
  type Parts = Partial<Record<'innerType' | 'in' | 'element' | 'valueType', ZodType>>
  const def = schema._zod.def as Parts & { shape?: Record<PropertyKey, ZodType>; options?: ZodType[] }
  if (def.innerType ?? def.in) return zodKeysAt(def.innerType ?? def.in, path)
  if (def.options) return def.options.flatMap((option) => zodKeysAt(option, path))
  const [key, ...rest] = path
  if (key === undefined) return Object.keys(def.shape ?? {})
  return zodKeysAt(def.shape?.[key] ?? def.element ?? def.valueType, rest)
}
