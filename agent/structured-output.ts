// Has an agent end its work with a value that follows a JSON Schema: a subagent's `output_schema`, or `--schema`.
import { z } from 'zod'
import { doubtfulResult, submitToolName } from '../base/answers.ts'
import { allOf, lastAnswer, lastOf, thisTurn } from '../base/events.ts'
import { parseJson, withoutFence } from '../base/json.ts'
import { definePlugin } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import type { SessionEvent } from '../seams/events.ts'
import type { Json, JsonSchema } from '../seams/json.ts'
import type { Tool, Tools } from '../seams/tools.ts'

type OutputSchema = Exclude<JsonSchema, boolean>

interface Demand {
  schema: OutputSchema
  /** The events of the work for which the output is wanted. */
  events(): readonly SessionEvent[]
  signal: AbortSignal
}

const maxReminders = 2
const reminder = '[Notice from dsh] Your result has not been handed in. Call the submit_result tool with it now.'
export const submitAdvice = 'Hand in your result with the submit_result tool, which ends your work.'

/** Asks for an output in every turn of the user's own agent. */
export default definePlugin({
  name: 'structured-output',
  inject: ['tools', 'prompt'],
  config: z.strictObject({ schema: z.record(z.string(), z.json()) }),
  apply(ctx, { schema }) {
    ctx.on('agent/created', (agent) => {
      if (agent.parent) return
      const events = (): readonly SessionEvent[] => thisTurn(agent.session.history)
      ctx.prompt.section(agent.ctx, { name: 'output', order: 90, read: () => ({ text: submitAdvice }) })
      demandOutput(ctx.tools, agent, { schema, events, signal: new AbortController().signal })
    })
  },
})

/** Gives the agent `submit_result`, ends its turn once that is called, and reminds it if it stops before. */
export function demandOutput(tools: Tools, agent: Agent, demand: Demand): void {
  tools.register(agent.ctx, submitTool(agent, demand.schema))
  agent.ctx.on('agent/pre-step', async (step, next) =>
    step.input.length === 0 && endedOnResult(demand.events()) ? { stop: { reason: 'done' } } : next(),
  )
  agent.ctx.on('agent/turn-stopping', async () => {
    const problem = await submitAnswer(tools, agent, demand)
    const events = demand.events()
    const reminders = allOf(events, 'user/message').filter(({ data }) => data.text.startsWith(reminder)).length
    if (lastOf(events, 'subagent/output') || reminders >= maxReminders) return undefined
    return { text: problem ? `${reminder} Your answer does not fit its schema. ${problem}` : reminder }
  })
}

/** Whether the last step handed in a result and nothing in it failed, so that no closing request is needed. */
function endedOnResult(events: readonly SessionEvent[]): boolean {
  const step = events.slice(events.findLastIndex(({ type }) => type === 'step/start'))
  const failed = allOf(step, 'tool/message').some(({ data }) => data.isError || data.text.includes(doubtfulResult))
  return lastOf(step, 'subagent/output') !== undefined && !failed
}

/** An answer that is JSON, or a program's answer where a string is wanted, is handed in. Gives the reason if it is refused. */
async function submitAnswer(
  tools: Tools,
  agent: Agent,
  { schema, events, signal }: Demand,
): Promise<string | undefined> {
  const soFar = events()
  if (lastOf(soFar, 'subagent/output')) return undefined
  const text = lastAnswer(soFar)
  const parsed = parseJson(withoutFence(text))
  const isFromProgram = lastOf(soFar, 'tool/message')?.data.answer?.text === text
  const value = isFromProgram && schema.type === 'string' && typeof parsed !== 'string' ? text : parsed
  if (value === undefined) return undefined
  const args = schema.type === 'object' ? value : { value }
  return (await tools.dispatcher(agent).call({ name: submitToolName, args, signal })).error?.message
}

function submitTool({ session }: Agent, schema: OutputSchema): Tool {
  // Arguments are always an object, so any other result is wrapped. References are resolved from the root.
  const { $defs, definitions, $schema, ...value } = schema
  const wrapped = { $schema, $defs, definitions, type: 'object', properties: { value }, required: ['value'] }
  const isObject = schema.type === 'object'
  return {
    name: submitToolName,
    description: 'Hands in the result of your task, and ends it.',
    input: isObject ? schema : JSON.parse(JSON.stringify(wrapped)),
    output: z.null(),
    readOnly: true,
    run(args: { value: Json }) {
      session.append('subagent/output', { output: isObject ? args : args.value })
      return null
    },
  }
}
