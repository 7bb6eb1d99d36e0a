import type { ZodType, z } from 'zod'
import { formatPath, isObject } from './json.ts'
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
    const chosen = issue.code === 'invalid_union' ? issue.errors.filter((faults) => !faults.some(rulesOutBranch)) : []
    if (chosen.length === 1)
      return chosen.flat().flatMap((inner) => describe({ ...inner, path: [...issue.path, ...inner.path] }))
    const message = issue.message.replace(/^Invalid (input|option): /, '')
    return [path.length > 0 ? `${formatPath(path)}: ${message}.` : `${message}.`]
  }
  return issues.slice(0, 10).flatMap(describe).join(' ')
}

/** Whether a fault shows that the value was not meant for this branch of a union: it has another type, or another tag. */
function rulesOutBranch(issue: z.core.$ZodIssue): boolean {
  if (issue.code === 'invalid_type') return issue.path.length === 0
  return (
    issue.code === 'invalid_value' &&
    (issue.path.length === 0 || (issue.path.length === 1 && issue.values.length === 1))
  )
}

/** The branch of a union that a tag in the value names, if it has one. */
export function taggedOption(options: ZodType[], value: unknown): ZodType | undefined {
  for (const [key, tag] of isObject(value) ? Object.entries(value) : []) {
    const tags = options.map(({ _zod: { propValues = {} } }) =>
      Object.hasOwn(propValues, key) ? propValues[key] : undefined,
    )
    const named = options.filter((_, index) => tags[index]?.has(tag as string))
    if (named.length === 1 && tags.every(Boolean)) return named[0]
  }
  return undefined
}

export function unknownKey(path: PropertyKey[], valid: string[]): string {
  const key = String(path.at(-1))
  const guess = nearMiss(key, valid)
  const other = valid.length > 0 ? ` The nearest is ${nearest(key, valid)}; the keys are ${valid.join(', ')}.` : ''
  return `Unknown key ${formatPath(path)}.${guess ? ` Did you mean ${guess}?` : other}`
}

/** The keys that a zod schema takes at a path. With the whole `value`, only those of the branches that it chose. */
export function zodKeysAt(schema: ZodType | undefined, path: PropertyKey[], value?: unknown): string[] {
  if (!schema) return []
  type Parts = Partial<Record<'innerType' | 'in' | 'element' | 'valueType', ZodType>>
  const def = schema._zod.def as Parts & { shape?: Record<PropertyKey, ZodType>; options?: ZodType[] }
  if (def.innerType ?? def.in) return zodKeysAt(def.innerType ?? def.in, path, value)
  const chosen = def.options && taggedOption(def.options, value)
  if (def.options) return (chosen ? [chosen] : def.options).flatMap((option) => zodKeysAt(option, path, value))
  const [key, ...rest] = path
  if (key === undefined) return Object.keys(def.shape ?? {})
  return zodKeysAt(def.shape?.[key] ?? def.element ?? def.valueType, rest, Object(value)[key])
}
