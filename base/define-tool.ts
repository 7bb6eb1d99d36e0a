import { DshError } from '../kernel/index.ts'
import type { JsonSchema } from '../seams/json.ts'
import type { Schema, Tool, ToolContext, ToolDefinition } from '../seams/tools.ts'
import { fullName } from './calls.ts'
import { isObject } from './json.ts'
import { assertSwitches, checkKeys } from './known-keys.ts'

const defined = new WeakSet<object>()

/** A test that calls `run` itself need not give `progress` to a tool that does not use it. */
export interface DefinedTool extends ToolDefinition {
  run(args: unknown, context: Omit<ToolContext, 'progress'> & Partial<ToolContext>): unknown
}

export function defineTool<Input extends Schema, Output extends Schema = JsonSchema>(
  tool: ToolDefinition<Input, Output>,
): DefinedTool {
  assertTool(tool, 'The argument of defineTool')
  checkToolKeys(tool)
  defined.add(tool)
  return tool
}

/** dsh's own tools do not go through `defineTool`. */
export function isDefinedByUser(tool: Tool): boolean {
  return defined.has(tool)
}

const toolKeys = Object.keys({
  name: true,
  description: true,
  input: true,
  output: true,
  readOnly: true,
  overlap: true,
  needsApproval: true,
  run: true,
  namespace: true,
  composite: true,
  added: true,
  definedIn: true,
  modelOnly: true,
  observed: true,
  givesWay: true,
  logsItsWrite: true,
  access: true,
  preview: true,
  recover: true,
  render: true,
} satisfies Record<keyof Tool, true>)

/** Throws for a misspelt key, and gives a warning for each other key that a tool does not have. */
export function checkToolKeys(tool: Tool): string[] {
  const subject = `Tool ${fullName(tool)}`
  assertSwitches(tool, ['readOnly', 'overlap', 'composite'], subject, 'tool-invalid')
  return checkKeys(tool, toolKeys, subject, 'tool-invalid')
}

/** What a value would need in order to be a tool. */
export function lackingParts(value: unknown): string[] {
  const { name, description, input, run } = (value ?? {}) as Partial<Tool>
  // A schema of arktype is a function.
  const hasInput = typeof input === 'function' ? '~standard' in input : typeof input === 'object' && input !== null
  return [
    (typeof name !== 'string' || name === '') && 'a name',
    typeof description !== 'string' && 'a description',
    !hasInput && 'an input schema',
    typeof run !== 'function' && 'a run function',
  ].filter((part) => part !== false)
}

export function assertTool(value: unknown, origin: string): asserts value is Tool {
  const lacks = lackingParts(value)
  if (lacks.length === 0) return
  // A key that is missing is often there under a misspelt name, which is the more useful thing to say.
  if (isObject(value)) checkKeys(value, toolKeys, origin, 'tool-invalid')
  throw new DshError('tool-invalid', `${origin} is not a tool: it lacks ${lacks.join(', ')}.`)
}
