// Takes a tool set of the AI SDK (the package `ai`) as dsh's own tools. dsh does not import that package.
import { randomUUID } from 'node:crypto'
import { DshError } from '../../kernel/index.ts'
import type { Schema, Tool } from '../../seams/tools.ts'

// biome-ignore lint/suspicious/noExplicitAny: each tool has arguments and options of its own
type Any = any

export interface AiTool {
  description?: string | ((...context: Any[]) => unknown)
  inputSchema?: unknown
  outputSchema?: unknown
  needsApproval?: boolean | ((input: Any, options: Any) => boolean | PromiseLike<boolean>)
  execute?(input: Any, options: Any): unknown
}

export type AiToolSet = Record<string, AiTool>

/** What the AI SDK's `jsonSchema()` and `zodSchema()` give. */
interface WrappedSchema {
  jsonSchema: Schema | PromiseLike<Schema>
  validate?(value: unknown): Any
}

export function fromAiTools(tools: AiToolSet): Promise<Tool[]> {
  return Promise.all(Object.entries(tools).map(([name, tool]) => fromAiTool(name, tool)))
}

async function fromAiTool(name: string, tool: AiTool): Promise<Tool> {
  const { description, inputSchema, outputSchema, needsApproval } = tool
  if (typeof tool.execute !== 'function' || inputSchema === undefined)
    throw new DshError('tool-invalid', `Tool ${name} needs an inputSchema and an execute function to run in a program.`)
  const input = await unwrap(inputSchema)
  const optionsOf = (abortSignal?: AbortSignal): object => ({ toolCallId: randomUUID(), messages: [], abortSignal })
  return {
    name,
    description: typeof description === 'string' ? description : '',
    input: input.schema,
    output: outputSchema === undefined ? undefined : (await unwrap(outputSchema)).schema,
    needsApproval:
      typeof needsApproval === 'function'
        ? async (args) => needsApproval(await input.parse(args), optionsOf())
        : needsApproval,
    run: async (args, { signal }) => lastValue(await tool.execute?.(await input.parse(args), optionsOf(signal))),
  }
}

/** A wrapped schema may carry a validator that says more than its JSON Schema, and that changes the value. */
async function unwrap(given: unknown): Promise<{ schema: Schema; parse(value: unknown): Promise<unknown> }> {
  const schema = typeof given === 'function' && !('~standard' in given) ? given() : given
  if (!Object(schema)[Symbol.for('vercel.ai.schema')]) return { schema, parse: async (value) => value }
  const wrapped = schema as WrappedSchema
  async function parse(value: unknown): Promise<unknown> {
    const result = (await wrapped.validate?.(value)) ?? { success: true, value }
    if (result.success) return result.value
    throw new DshError('invalid-arguments', `Bad arguments. ${result.error?.message ?? ''}`)
  }
  return { schema: await wrapped.jsonSchema, parse }
}

/** A tool may yield preliminary results, and its last one counts. */
async function lastValue(result: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(result))) return result
  let last: unknown
  for await (const value of result as AsyncIterable<unknown>) last = value
  return last
}
