import { z } from 'zod'
import type { Injected } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type { SessionEvents } from '../../seams/events.ts'
import type { Call, Tool } from '../../seams/tools.ts'
import { demandOutput, submitAdvice } from '../structured-output.ts'
import { eventsAfter } from './work.ts'

type Terms = SessionEvents['subagent/start']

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
    output_schema && submitAdvice,
  ]
  prompt.section(child.ctx, { name: 'subagent', order: 90, read: () => ({ text: text.filter(Boolean).join(' ') }) })
  if (role) prompt.section(child.ctx, { name: 'role', order: 91, read: () => ({ text: role.instructions }) })
  if (continuable) tools.register(child.ctx, reportTool(child, call.agent))
  if (output_schema)
    demandOutput(tools, child, { schema: output_schema, events: () => eventsAfter(child, from), signal: call.signal })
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
