import { allOf } from '../base/events.ts'
import type { SessionEvent, SessionEvents } from '../seams/events.ts'
import type { Harness } from '../seams/harness.ts'
import type { Session, Sessions } from '../seams/session.ts'
import type { RevertStep } from '../seams/undo.ts'
import { collectEffects, type Made } from './changes.ts'
import { assertRevertible, commit, rollBackInterrupted, workplaceOf } from './revert/commit.ts'
import { describeRedo } from './revert/describe.ts'
import { stepsOf } from './revert/journal.ts'
import { planRevert } from './revert/plan.ts'

export type Redone = SessionEvents['redo']

/** The undos that have not been taken back, oldest first. */
export function standingUndos(events: SessionEvent[]): SessionEvent<'undo'>[] {
  const takenBack = new Set(allOf(events, 'redo').map(({ data }) => data.undo))
  return allOf(events, 'undo').filter(({ seq }) => !takenBack.has(seq))
}

/** Takes back the last undo that stands: the files become as they were just before it. */
export async function redoLastUndo(harness: Harness, session: Session, force: boolean): Promise<Redone | undefined> {
  assertRevertible(session)
  if (await rollBackInterrupted(harness, session)) return undefined
  const events = session.read()
  const undo = standingUndos(events).at(-1)
  if (!undo) return undefined
  await harness.ctx.parallel('snapshots/recover', session)
  const place = workplaceOf(harness, session)
  const { journal } = undo.data
  const made = journal ? stepsOf(events, journal).map(madeBy) : inferSteps(events, undo.data, place.sessions)
  return commit(place, await planRevert(place.fs, made), { action: 'redo', force }, (reverted) => {
    const redone = { undo: undo.seq, ...reverted }
    session.append('redo', redone)
    const text = `[Notice from dsh] The user ran redo. ${describeRedo(redone)}`
    session.append('user/message', { source: 'notice', text })
    return redone
  })
}

function madeBy(step: RevertStep): Made {
  return step.kind === 'file' ? { kind: 'file', change: step, byTool: step.inPlace } : step
}

/** An undo that logged no steps made the changes of its turn in reverse. */
function inferSteps(events: SessionEvent[], { from, to }: SessionEvents['undo'], sessions: Sessions): Made[] {
  const { changes } = collectEffects(events.slice(from - 1, to), sessions, undefined, { unmask: true })
  return changes
    .toReversed()
    .map(({ path, before, after }) => ({ kind: 'file', change: { path, before: after, after: before } }))
}
