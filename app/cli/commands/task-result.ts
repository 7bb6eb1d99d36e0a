import { CallTree } from '../../../base/call-tree.ts'
import { lastAnswer, lastOf, thisTurn } from '../../../base/events.ts'
import type { Json } from '../../../seams/json.ts'
import type { Usage } from '../../../seams/llm.ts'
import type { SessionController } from '../../../session/controller.ts'
import { TurnTally } from '../../../session/views/turn-summary.ts'

/** What `--result` prints. */
export interface TaskResult {
  ok: boolean
  text: string
  output?: Json
  session: string
  usage: Usage
  changed: string[]
  error?: string
}

/** The output that the last turn handed in, in a wrapper, because `null` can be one. */
export function outputOf({ agent }: SessionController): { output: Json } | undefined {
  return lastOf(thisTurn(agent.session.history), 'subagent/output')?.data
}

/** Sums up the last turn, including what it did before a crash. `error` says why it failed. */
export function resultOf(session: SessionController, error: string | undefined): TaskResult {
  const events = session.events(lastOf(session.agent.session.history, 'turn/start')?.seq)
  const tally = new TurnTally()
  for (const event of events) tally.add(event)
  const { files, usage } = tally.summary(new CallTree(events).byId)
  const handedIn = error === undefined ? outputOf(session) : undefined
  const text = lastAnswer(events) || (handedIn ? JSON.stringify(handedIn.output) : '')
  return { ok: error === undefined, text, ...handedIn, session: session.id, usage, changed: files, error }
}
