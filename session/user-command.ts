import { fencedSection, joinSections } from '../base/report/sections.ts'
import { DshError } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import type { Harness } from '../seams/harness.ts'

/** Runs what the user typed after `!` as a logged call under the session's mode, and lets the model see the result. */
export async function runUserCommand(
  harness: Harness,
  agent: Agent,
  command: string,
  signal: AbortSignal,
): Promise<string> {
  if (command === '') throw new DshError('usage', 'Type a command after the !, as in: !git status')
  const tools = harness.service('tools')
  await tools.refresh(agent, signal)
  const outcome = await tools.dispatcher(agent).call({ name: 'bash', args: { command }, signal })
  const { text } = tools.render('bash', outcome, agent)
  const shown = joinSections([
    fencedSection('The user ran a command.\n', command),
    fencedSection('\nIts result:\n', text),
  ])
  agent.session.append('user/message', { source: 'notice', text: `[Notice from dsh] ${shown}` })
  agent.session.flush()
  return text
}
