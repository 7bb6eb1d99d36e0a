import { CallTree } from '../base/call-tree.ts'
import { describeEffects } from '../base/effects.ts'
import { endStep, openTurn } from '../base/events.ts'
import type { Session } from '../seams/session.ts'
import { openCalls } from './unfinished.ts'

const notResumed = { code: 'outcome-unknown', message: 'It was interrupted, and was not resumed.' }

/**
 * Ends the turn or program that a crash cut off, without running any more of it, and tells the model which of its
 * effects happened. Gives that account, or nothing if nothing was cut off.
 */
export function closeCutOffWork(session: Session): string | undefined {
  const events = session.read()
  const turn = openTurn(events)
  const calls = openCalls(events)
  if (!turn && calls.length === 0) return undefined
  const records = new CallTree(events).roots.filter(({ id }) => calls.includes(id) || (turn && id > turn.seq))
  const effects = describeEffects(records)
  const what = `The last ${turn ? 'turn' : 'program'} was interrupted, and the rest of it will not run.`
  // The notice comes first, so that another crash cannot leave the work closed and the model not told.
  session.append('user/message', { source: 'notice', text: `[Notice from dsh] ${what} ${effects}` })
  for (const call of calls) session.append('tool/result', { call, status: 'unknown', error: notResumed })
  if (turn) {
    endStep(session)
    const message = 'The turn was interrupted, and was not resumed.'
    session.append('turn/end', { ...turn.data, reason: 'cancelled', code: 'discarded', message })
  }
  session.sync()
  return effects
}
