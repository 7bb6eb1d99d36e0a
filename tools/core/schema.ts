// A tool's schemas are of three kinds: zod 4, another library by way of Standard Schema, or plain JSON Schema.
import { fullName } from '../../base/calls.ts'
import { isObject } from '../../base/json.ts'
import { cutMiddle } from '../../base/text.ts'
import { DshError } from '../../kernel/index.ts'
import type { Json, JsonSchema } from '../../seams/json.ts'
import type { Call, Schema, Tool } from '../../seams/tools.ts'
import { checkJsonSchema, checkKeysOnly, nearMisses } from './json-schema.ts'
import { parseStandard, standardOf, standardToJsonSchema } from './standard-schema.ts'
import { toJson } from './to-json.ts'
import { isZod, parseZod, zodToJsonSchema } from './zod-schema.ts'

type Side = 'input' | 'output'
type Parsed = { value: unknown } | string

interface Converted {
  schemas: { input: JsonSchema; output?: JsonSchema }
  warnings: string[]
}

const maxNoteChars = 1000
const converted = new WeakMap<Tool, Converted>()
const tellingKeywords = /^(\$.*|type|properties|additionalProperties|items|enum|const|(any|one|all)Of|not|description)$/

export function jsonSchemasOf(tool: Tool): Converted['schemas'] {
  return convertOnce(tool).schemas
}

/** A sentence for each schema of the tool that gives programs no type, with the fix. */
export function schemaWarnings(tool: Tool): string[] {
  return convertOnce(tool).warnings
}

function convertOnce(tool: Tool): Converted {
  const known = converted.get(tool)
  if (known) return known
  const warnings: string[] = []
  function convertSide(schema: Schema, side: Side): JsonSchema {
    const { json, fault } = convert(schema, side)
    // A server's schemas are not the user's to mend.
    if (fault && tool.namespace === undefined) warnings.push(`The ${side} of tool ${fullName(tool)} ${fault}`)
    return json
  }
  const input = convertSide(tool.input, 'input')
  const output = tool.output === undefined ? undefined : convertSide(tool.output, 'output')
  const result = { schemas: { input, output }, warnings }
  converted.set(tool, result)
  return result
}

function convert(schema: Schema, side: Side): { json: JsonSchema; fault?: string } {
  if (isZod(schema)) return { json: zodToJsonSchema(schema, side) }
  const standard = standardOf(schema)
  if (!standard) return { json: schema as JsonSchema, fault: faultOfJsonSchema(schema) }
  const json = standardToJsonSchema(schema, standard, side)
  if (typeof json !== 'string') return { json }
  const fix = "Write it with the z that 'dsh-code' exports, or as a JSON Schema."
  return { json: {}, fault: `is validated, but has no type in programs: ${json}. ${fix}` }
}

/** JSON Schema ignores keys that it does not know, so any object passes for a schema that allows everything. */
function faultOfJsonSchema(schema: unknown): string | undefined {
  if (!isObject(schema)) return undefined
  const effect = 'is not a schema, so it is neither typed nor validated.'
  if (Object.values(schema).some((value) => isZod(value) || standardOf(value)))
    return `${effect} Wrap its fields in an object schema, such as z.object({ ... }).`
  const keys = Object.keys(schema)
  if (keys.length === 0 || keys.some((key) => tellingKeywords.test(key))) return undefined
  return `${effect} Write z.object({ ... }) with the z that 'dsh-code' exports, or { type: 'object', properties: { ... } }.`
}

/** The arguments as the tool takes them, with its defaults filled in. */
export async function parseArgs({ tool, name, args, notes }: Call): Promise<unknown> {
  const parsed = isZod(tool.input) ? await parseZod(tool.input, args, true) : await parseOtherInput(tool, args)
  if (typeof parsed === 'string') throw new DshError('invalid-arguments', `Bad arguments for ${name}. ${parsed}`)
  for (const warning of isZod(tool.input) ? [] : nearMisses(jsonSchemasOf(tool).input, args)) {
    if (!notes.includes(`${name}: ${warning}`)) notes.push(`${name}: ${warning}`)
  }
  return parsed.value
}

async function parseOtherInput(tool: Tool, args: Json): Promise<Parsed> {
  const standard = standardOf(tool.input)
  const { input } = jsonSchemasOf(tool)
  if (!standard) return (await checkJsonSchema(input, args)) ?? { value: args }
  // A validator may change the value in place, and the log holds the arguments as they were given.
  const parsed = await parseStandard(standard, structuredClone(args))
  // zod 3 drops an unknown key in silence, and a zod tool refuses one.
  const unknownKeys = standard.vendor === 'zod' ? await checkKeysOnly(input, args) : undefined
  if (!unknownKeys) return parsed
  return typeof parsed === 'string' ? `${unknownKeys} ${parsed}` : unknownKeys
}

export async function parseResult({ tool: { output }, name, parent, notes }: Call, value: unknown): Promise<Json> {
  if (output === undefined) return toJson(value)
  const parsed = await parseOutput(output, value)
  if (typeof parsed !== 'string') return toJson(parsed.value)
  const fault = `${name} ran, but its result does not fit its output schema. ${parsed}`
  if (isZod(output) || standardOf(output)) throw new DshError('invalid-result', fault)
  // The effect has happened, so calling again is no way to get the data. A program can parse the message's last line.
  const data = JSON.stringify(toJson(value))
  // The program may catch the error and drop it.
  if (parent) notes.push(`${name} ran, and its result did not fit: ${cutMiddle(data, maxNoteChars, () => '…')}`)
  throw new DshError('invalid-result', `${fault} It returned:\n${data}`)
}

async function parseOutput(schema: Schema, value: unknown): Promise<Parsed> {
  if (isZod(schema)) return parseZod(schema, value, false)
  const standard = standardOf(schema)
  if (standard) return parseStandard(standard, value)
  const json = toJson(value)
  return (await checkJsonSchema(schema as JsonSchema, json)) ?? { value: json }
}
