// Schemas of zod 3, valibot, arktype and any other library that follows Standard Schema (standardschema.dev).
import { createRequire } from 'node:module'
import { distFile } from '../../base/dist.ts'
import { throwImportFailure } from '../../base/install.ts'
import { formatPath } from '../../base/json.ts'
import { messageOf } from '../../kernel/index.ts'
import type { JsonSchema } from '../../seams/json.ts'
import type { converters } from './schema-converters.ts'

type Side = 'input' | 'output'

interface Verdict {
  value?: unknown
  issues?: readonly { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] }[]
}

interface Standard {
  vendor: string
  validate(value: unknown): Verdict | Promise<Verdict>
  jsonSchema?: Record<Side, (options: { target: string; libraryOptions?: object }) => JsonSchema>
}

/** Without these, a library refuses a whole schema for one part that JSON Schema cannot express, such as a predicate. */
const lenientOptions: Record<string, object> = {
  arktype: { fallback: ({ base }: { base: unknown }) => base },
  valibot: { errorMode: 'ignore' },
}

/** How a schema of some library is used, or nothing if the value is not one. */
export function standardOf(schema: unknown): Standard | undefined {
  const { '~standard': standard, _def: definition, safeParseAsync } = Object(schema)
  // What z.toJSONSchema gives has the interface too, but is a JSON Schema, which its author may have changed.
  if (standard?.vendor === 'zod' && !safeParseAsync) return undefined
  if (typeof standard?.validate === 'function') return standard
  if (!definition?.typeName || typeof safeParseAsync !== 'function') return undefined
  // zod has the interface from 3.24 on.
  async function validate(value: unknown): Promise<Verdict> {
    const { data, error } = await safeParseAsync.call(schema, value)
    return { value: data, issues: error?.issues }
  }
  return { vendor: 'zod', validate }
}

/** Gives the parsed value, or what is wrong with it. */
export async function parseStandard(standard: Standard, given: unknown): Promise<{ value: unknown } | string> {
  const { value, issues } = await standard.validate(given)
  if (!issues) return { value }
  const sentences = Array.from(issues, ({ message, path = [] }) => {
    const keys = Array.from(path, (part) => (typeof part === 'object' ? part.key : part))
    return `${keys.length > 0 ? `${formatPath(keys)}: ` : ''}${message.replace(/\.$/, '')}.`
  })
  return sentences.slice(0, 10).join(' ')
}

/** Gives the JSON Schema, or why there is none. */
export function standardToJsonSchema(schema: unknown, standard: Standard, side: Side): JsonSchema | string {
  const { vendor, jsonSchema } = standard
  const convert = jsonSchema ? undefined : loadConverters()[vendor]
  try {
    const converted = jsonSchema
      ? jsonSchema[side]({ target: 'draft-2020-12', libraryOptions: lenientOptions[vendor] })
      : (convert?.(schema as never, side) as JsonSchema | undefined)
    return converted ?? `${vendor} gives no JSON Schema for it`
  } catch (error) {
    return `${vendor} could not give a JSON Schema for it (${messageOf(error).split('\n')[0]})`
  }
}

/** Loaded with `require`, because a tool is registered synchronously. */
function loadConverters(): typeof converters {
  try {
    return createRequire(import.meta.url)(distFile('schema-converters.cjs')).converters
  } catch (error) {
    return throwImportFailure(error)
  }
}
