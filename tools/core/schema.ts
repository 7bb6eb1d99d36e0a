import { cutMiddle } from '../../base/text.ts'
import { DshError } from '../../kernel/index.ts'
import type { Json, JsonSchema } from '../../seams/json.ts'
import type { Call, Schema, Tool } from '../../seams/tools.ts'
import { checkJsonSchema, nearMisses } from './json-schema.ts'
import { toJson } from './to-json.ts'
import { isZod, parseZod, zodToJsonSchema } from './zod-schema.ts'

const maxNoteChars = 1000
const converted = new WeakMap<Tool, { input: JsonSchema; output?: JsonSchema }>()

export function jsonSchemasOf(tool: Tool): { input: JsonSchema; output?: JsonSchema } {
  const convert = (schema: Schema, io: 'input' | 'output'): JsonSchema =>
    isZod(schema) ? zodToJsonSchema(schema, io) : schema
  const schemas = converted.get(tool) ?? {
    input: convert(tool.input, 'input'),
    output: tool.output === undefined ? undefined : convert(tool.output, 'output'),
  }
  converted.set(tool, schemas)
  return schemas
}

/** The arguments as the tool takes them, with its defaults filled in. */
export async function parseArgs({ tool, name, args, notes }: Call): Promise<unknown> {
  const parsed = isZod(tool.input)
    ? await parseZod(tool.input, args, true)
    : ((await checkJsonSchema(tool.input, args)) ?? { value: args })
  if (typeof parsed === 'string') throw new DshError('invalid-arguments', `Bad arguments for ${name}. ${parsed}`)
  for (const warning of isZod(tool.input) ? [] : nearMisses(tool.input, args)) {
    if (!notes.includes(`${name}: ${warning}`)) notes.push(`${name}: ${warning}`)
  }
  return parsed.value
}

export async function parseResult({ tool: { output }, name, parent, notes }: Call, value: unknown): Promise<Json> {
  if (output === undefined) return toJson(value)
  const json = isZod(output) ? undefined : toJson(value)
  const parsed = isZod(output)
    ? await parseZod(output, value, false)
    : ((await checkJsonSchema(output, json)) ?? { value: json })
  if (typeof parsed !== 'string') return toJson(parsed.value)
  const fault = `${name} ran, but its result does not fit its output schema. ${parsed}`
  if (json === undefined) throw new DshError('invalid-result', fault)
  // The effect has happened, so calling again is no way to get the data. A program can parse the message's last line.
  const data = JSON.stringify(json)
  // The program may catch the error and drop it.
  if (parent) notes.push(`${name} ran, and its result did not fit: ${cutMiddle(data, maxNoteChars, () => '…')}`)
  throw new DshError('invalid-result', `${fault} It returned:\n${data}`)
}
