import type { Ajv, ErrorObject, ValidateFunction } from 'ajv'
import { unknownKey } from '../../base/issues.ts'
import { formatPath, isObject } from '../../base/json.ts'
import { nearMiss } from '../../base/nearest.ts'
import { messageOf } from '../../kernel/index.ts'
import type { JsonSchema } from '../../seams/json.ts'
import { withTagsDeciding } from './tagged-unions.ts'

const options = {
  strict: false,
  allErrors: true,
  verbose: true,
  ownProperties: true,
  validateFormats: false,
  validateSchema: false,
  addUsedSchema: false,
  logger: false,
} as const

const drafts = {
  2020: async () => new (await import('ajv/dist/2020.js')).Ajv2020(options),
  2019: async () => new (await import('ajv/dist/2019.js')).Ajv2019(options),
  7: async () => new (await import('ajv')).Ajv(options),
}
const compilers = new Map<keyof typeof drafts, Promise<Pick<Ajv, 'compile' | 'removeSchema'>>>()
const validators = new WeakMap<object, Promise<ValidateFunction | undefined>>()
/** For the same schemas, the validators that word the faults of a tagged union. */
const explainers = new WeakMap<object, Promise<ValidateFunction | undefined>>()

/** What is wrong with a value, or nothing. If the schema cannot be compiled, validation is left to the tool. */
export async function checkJsonSchema(schema: JsonSchema, value: unknown): Promise<string | undefined> {
  if (typeof schema === 'boolean') return schema ? undefined : 'The schema allows no value.'
  return describeAll(await faultsOf(schema, value))
}

/** The keys that the schema does not allow, for a value that another validator judges otherwise. */
export async function checkKeysOnly(schema: JsonSchema, value: unknown): Promise<string | undefined> {
  const faults = typeof schema === 'boolean' ? [] : await faultsOf(schema, value)
  // Under a union that no tag decides, a key that one branch lacks may belong to another.
  const unions = faults.filter(({ keyword }) => keyword === 'anyOf').map(({ instancePath }) => `${instancePath}/`)
  const isCertain = ({ instancePath }: ErrorObject): boolean =>
    !unions.some((path) => `${instancePath}/`.startsWith(path))
  return describeAll(faults.filter((fault) => fault.keyword === 'additionalProperties' && isCertain(fault)))
}

async function faultsOf(schema: Exclude<JsonSchema, boolean>, value: unknown): Promise<ErrorObject[]> {
  if (!validators.has(schema)) validators.set(schema, compile(schema))
  const validate = await validators.get(schema)
  if (!validate || validate(value)) return []
  const faults = validate.errors ?? []
  if (!faults.some(({ keyword }) => keyword === 'anyOf' || keyword === 'oneOf')) return faults
  if (!explainers.has(schema)) explainers.set(schema, compile(withTagsDeciding(schema)))
  const explain = await explainers.get(schema)
  if (!explain || explain(value)) return faults
  return explain.errors?.filter(({ keyword }) => keyword !== 'if') ?? faults
}

function describeAll(faults: ErrorObject[]): string | undefined {
  return faults.length > 0 ? [...new Set(faults.map(describe))].slice(0, 10).join(' ') : undefined
}

/** Why a value that should be a schema is not one, or nothing. */
export async function schemaFault(schema: object): Promise<string | undefined> {
  try {
    ;new (await import('ajv/dist/2020.js')).Ajv2020({ ...options, strictSchema: true, validateSchema: true }).compile({
      ...withId(schema),
      $schema: undefined,
    })
    return undefined
  } catch (error) {
    return messageOf(error)
  }
}

/** Warnings for extra keys that the schema allows, but that look like misspellings of keys that it names. */
export function nearMisses(schema: unknown, value: unknown, path: PropertyKey[] = []): string[] {
  if (!isObject(schema)) return []
  if (Array.isArray(value))
    return value.slice(0, 100).flatMap((item, at) => nearMisses(schema.items, item, [...path, at]))
  const { properties } = schema
  if (!isObject(properties) || !isObject(value)) return []
  const unused = Object.keys(properties).filter((key) => !Object.hasOwn(value, key))
  return Object.entries(value).flatMap(([key, item]) => {
    if (Object.hasOwn(properties, key)) return nearMisses(properties[key], item, [...path, key])
    const guess = nearMiss(key, unused)
    return guess
      ? `${formatPath([...path, key])} is not a declared argument, and was passed on. Did you mean ${guess}?`
      : []
  })
}

async function compile(schema: Exclude<JsonSchema, boolean>): Promise<ValidateFunction | undefined> {
  const named = String(schema.$schema)
  const draft = named.includes('2019') ? 2019 : /draft-0\d/.test(named) ? 7 : 2020
  const compiler = compilers.get(draft) ?? drafts[draft]()
  compilers.set(draft, compiler)
  const ajv = await compiler
  const identified = withId(schema)
  try {
    return ajv.compile(identified)
  } catch {
    return undefined
  } finally {
    // ajv would otherwise hold every schema for good.
    ajv.removeSchema(identified)
  }
}

/** ajv resolves `$ref: '#'`, by which a schema refers to itself, only in a schema that has an id. */
function withId(schema: object): object {
  return { $id: 'https://schema.invalid/root', ...schema }
}

function describe({ instancePath, keyword, message, params, parentSchema }: ErrorObject): string {
  const unescapeKey = (key: string): string => key.replaceAll('~1', '/').replaceAll('~0', '~')
  const path = instancePath
    .split('/')
    .slice(1)
    .map((key) => (/^\d+$/.test(key) ? Number(key) : unescapeKey(key)))
  if (keyword === 'additionalProperties') {
    return unknownKey([...path, params.additionalProperty], Object.keys(parentSchema?.properties ?? {}))
  }
  const allowed = keyword === 'enum' ? ` (${JSON.stringify(params.allowedValues).slice(1, -1).slice(0, 300)})` : ''
  return `${path.length > 0 ? formatPath(path) : 'The value'} ${message}${allowed}.`
}
