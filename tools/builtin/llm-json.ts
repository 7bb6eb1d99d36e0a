import { withoutFence } from '../../base/json.ts'
import { brief } from '../../base/text.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { Json, JsonSchema } from '../../seams/json.ts'
import { checkJsonSchema, schemaFault } from '../core/json-schema.ts'

/** A loop passes the same schema with each call, and compiling it costs more than the rest of the call. */
let lastSchema: { text: string; schema: JsonSchema; fault: Promise<string | undefined> } | undefined

/** Asks for JSON that follows a schema, and once more if the answer does not. */
export async function askForJson(
  ask: (text: string) => Promise<string>,
  prompt: string,
  given: object,
): Promise<{ text: string; output: Json }> {
  const schemaText = JSON.stringify(given)
  if (lastSchema?.text !== schemaText)
    lastSchema = { text: schemaText, schema: given as JsonSchema, fault: schemaFault(given) }
  const { schema, fault } = lastSchema
  if (await fault) throw new DshError('invalid-arguments', `The schema of llm is not a JSON Schema: ${await fault}`)

  const question = `${prompt}\n\nAnswer with JSON alone, following this JSON Schema:\n${schemaText}`
  const first = await readAnswer(await ask(question), schema)
  if ('output' in first) return first
  const again = `${question}\n\nYour last answer was:\n${first.text}\n\nIt does not fit. ${first.problem} Answer again.`
  const second = await readAnswer(await ask(again), schema)
  if ('output' in second) return second
  const detail = `${second.problem} Its last answer: ${brief(second.text, 300)}`
  throw new DshError('llm-output', `The model's answer did not fit the schema, twice. ${detail}`)
}

async function readAnswer(
  text: string,
  schema: JsonSchema,
): Promise<{ text: string; output: Json } | { text: string; problem: string }> {
  let output: Json
  try {
    output = JSON.parse(withoutFence(text))
  } catch (error) {
    return { text, problem: `It is not JSON: ${messageOf(error)}.` }
  }
  const problem = await checkJsonSchema(schema, output)
  return problem === undefined ? { text, output } : { text, problem }
}
