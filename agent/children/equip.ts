import { z } from 'zod'
import { allOf, lastOf } from '../../base/events.ts'
import { parseJson } from '../../base/json.ts'
import type { Injected } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type { SessionEvent, SessionEvents } from '../../seams/events.ts'
import type { Json } from '../../seams/json.ts'
import type { Call, Tool, Tools } from '../../seams/tools.ts'
import { eventsAfter } from './work.ts'

type Terms = SessionEvents['subagent/start']

const maxReminders = 2
const reminder = '[Notice from dsh] Your result has not been handed in. Call the submit_result tool with it now.'

/** Gives a child the instructions and the tools that are its alone. */
export function equip(
  { tools, prompt }: Injected<'tools' | 'prompt'>,
  child: Agent,
  call: Call,
  { output_schema, continuable, max_depth, role }: Terms,
  from: number,
): void {
  const text = [
    'You are a subagent. Another agent gives you your task, and gets your last message as the answer.',
    max_depth === 1 && 'You cannot start subagents.',
    output_schema && 'Hand in your result with the submit_result tool, which ends your work.',
  ]
  prompt.section(child.ctx, { name: 'subagent', order: 90, read: () => ({ text: text.filter(Boolean).join(' ') }) })
  if (role) prompt.section(child.ctx, { name: 'role', order: 91, read: () => ({ text: role.instructions }) })
  if (continuable) tools.register(child.ctx, reportTool(child, call.agent))
  if (!output_schema) return
  tools.register(child.ctx, submitTool(child, output_schema))
  child.ctx.on('agent/pre-step', async (step, next) =>
    step.input.length === 0 && endedOnResult(eventsAfter(child, from)) ? { stop: { reason: 'done' } } : next(),
  )
  child.ctx.on('agent/turn-stopping', async () => {
    await submitAnswer(tools, child, output_schema, from, call.signal)
    const events = eventsAfter(child, from)
    const reminders = allOf(events, 'user/message').filter(({ data }) => data.text === reminder).length
    return lastOf(events, 'subagent/output') || reminders >= maxReminders ? undefined : { text: reminder }
  })
}

/** Whether the last step handed in a result and nothing in it failed, so that no closing request is needed. */
function endedOnResult(events: SessionEvent[]): boolean {
  const step = events.slice(events.findLastIndex(({ type }) => type === 'step/start'))
  return lastOf(step, 'subagent/output') !== undefined && !allOf(step, 'tool/message').some(({ data }) => data.isError)
}

/** A program's answer, as JSON or as a wanted string, is handed in for it. The tool refuses one that does not fit the schema. */
async function submitAnswer(
  tools: Tools,
  child: Agent,
  schema: NonNullable<Terms['output_schema']>,
  from: number,
  signal: AbortSignal,
): Promise<void> {
  const events = eventsAfter(child, from)
  const text = lastOf(events, 'tool/message')?.data.answer?.text
  if (text === undefined || lastOf(events, 'subagent/output')) return
  const parsed = parseJson(text)
  const value = schema.type === 'string' && typeof parsed !== 'string' ? text : parsed
  if (value === undefined) return
  const args = schema.type === 'object' ? value : { value }
  await tools.dispatcher(child).call({ name: 'submit_result', args, signal })
}

function submitTool({ session }: Agent, schema: NonNullable<Terms['output_schema']>): Tool {
  // Arguments are always an object, so any other result is wrapped. References are resolved from the root.
  const { $defs, definitions, $schema, ...value } = schema
  const wrapped = { $schema, $defs, definitions, type: 'object', properties: { value }, required: ['value'] }
  const isObject = schema.type === 'object'
  return {
    name: 'submit_result',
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

function reportTool(child: Agent, { session }: Agent): Tool {
  return {
    name: 'report_to_parent',
    description: 'Tells the agent that you work for something besides your answer. It reads it at its next step.',
    input: z.object({ message: z.string() }),
    output: z.null(),
    access: () => ({ harmless: true }),
    recover: async () => 'again',
    run({ message }: { message: string }) {
      const text = `[Report from subagent ${child.session.header.id}, not from the user or dsh]\n${message}`
      // Straight into the log, since an inbox would not survive a crash.
      session.append('user/message', { source: 'subagent', text })
      session.flush()
      return null
    },
  }
}
