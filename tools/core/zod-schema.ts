import { type ZodType, z } from 'zod'
import { describeIssues, taggedOption, unknownKey, zodKeysAt } from '../../base/issues.ts'
import { isObject } from '../../base/json.ts'
import type { JsonSchema } from '../../seams/json.ts'

type Path = PropertyKey[]
type Definition = Partial<Record<'innerType' | 'in' | 'element' | 'valueType' | 'left' | 'right', ZodType>> & {
  shape?: Record<string, ZodType>
  catchall?: ZodType
  options?: ZodType[]
  items?: ZodType[]
  getter?(): ZodType
}

export function isZod(schema: unknown): schema is ZodType {
  return typeof schema === 'object' && schema !== null && '_zod' in schema
}

export function zodToJsonSchema(schema: ZodType, io: 'input' | 'output'): JsonSchema {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io,
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      const { type, catchall } = zodSchema._zod.def as Definition & { type: string }
      if (type === 'object' && !catchall) jsonSchema.additionalProperties = false
      if (type === 'date' || type === 'bigint') jsonSchema.type = 'string'
      // zod gives every integer these bounds, which tell a model nothing.
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum
    },
  })
  return json
}

/** Parses a value. With `strict`, a key that zod would drop in silence is a fault. */
export async function parseZod(schema: ZodType, value: unknown, strict: boolean): Promise<{ value: unknown } | string> {
  const keysAt = (path: Path): string[] => zodKeysAt(schema, path, value)
  const result = await parse(schema, value)
  const dropped = strict
    ? droppedKeys(schema, value, []).map((path) => unknownKey(path, keysAt(path.slice(0, -1))))
    : []
  if (result.success && dropped.length === 0) return { value: result.data }
  return [...dropped.slice(0, 10), describeIssues(result.error?.issues ?? [], keysAt)].join(' ').trim()
}

/** The synchronous parser is several times faster, and throws if the schema has an asynchronous part. */
function parse(
  schema: ZodType,
  value: unknown,
): z.ZodSafeParseResult<unknown> | Promise<z.ZodSafeParseResult<unknown>> {
  try {
    return schema.safeParse(value)
  } catch {
    return schema.safeParseAsync(value)
  }
}

/** The paths of the keys that zod would drop in silence. */
export function droppedKeys(schema: ZodType, value: unknown, path: Path): Path[] {
  if (typeof value !== 'object' || value === null) return []
  const def = schema._zod.def as Definition
  const inner = def.innerType ?? def.in ?? def.getter?.()
  if (inner) return droppedKeys(inner, value, path)
  if (def.options) {
    const chosen = taggedOption(def.options, value)
    if (chosen) return droppedKeys(chosen, value, path)
    const fitting = def.options.filter((option) => (parse(option, value) as { success?: boolean }).success)
    return fitting.map((option) => droppedKeys(option, value, path)).sort((a, b) => a.length - b.length)[0] ?? []
  }
  if (def.left && def.right) {
    const right = new Set(droppedKeys(def.right, value, path).map(String))
    return droppedKeys(def.left, value, path).filter((key) => right.has(String(key)))
  }
  return Object.entries(value).flatMap(([key, item]) => {
    const declared = def.shape && Object.hasOwn(def.shape, key) ? def.shape[key] : def.items?.[Number(key)]
    const child = declared ?? def.element ?? def.valueType ?? def.catchall
    const here = [...path, isObject(value) ? key : Number(key)]
    if (child) return droppedKeys(child, item, here)
    return def.shape && isObject(value) ? [here] : []
  })
}
