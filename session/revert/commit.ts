// What undo and redo share: the checks before a plan is carried out, and the events after it.
import { printablePath } from '../../base/path-bytes.ts'
import { DshError } from '../../kernel/index.ts'
import type { Harness } from '../../seams/harness.ts'
import type { Session } from '../../seams/session.ts'
import type { Reverted } from '../../seams/undo.ts'
import { closeCutOffWork } from '../discard.ts'
import { carryOut, findInterrupted, rollBack, type Workplace } from './journal.ts'
import type { Plan } from './plan.ts'

const participles = { undo: 'undone', redo: 'redone' }

export function workplaceOf(harness: Harness, session: Session): Workplace {
  return { fs: harness.service('fs'), sessions: harness.service('sessions'), session }
}

export function assertRevertible({ header: { id, parent, dryRun } }: Session): void {
  if (dryRun) throw new DshError('usage', `Session ${id} was a dry run, and changed nothing.`)
  if (parent) throw new DshError('usage', `Session ${id} is a subagent's. Undo its parent: dsh undo ${parent.session}`)
}

/** Puts the files back as they were before an undo or redo that a crash cut off. Says whether there was one. */
export async function rollBackInterrupted(harness: Harness, session: Session): Promise<boolean> {
  const interrupted = findInterrupted(session.read())
  if (!interrupted) return false
  await rollBack(workplaceOf(harness, session), interrupted.journal, interrupted.steps)
  harness.ctx.emit('warning', 'An undo or redo was interrupted. The files are back as they were before it.')
  return true
}

/** Carries out a plan, or refuses to. `record` must log the `undo` or `redo` event, which makes it final. */
export async function commit<Result>(
  place: Workplace,
  plan: Plan,
  { action, force }: { action: 'undo' | 'redo'; force: boolean },
  record: (reverted: Reverted) => Result,
): Promise<Result> {
  const refusal = reasonToRefuse(plan, action, force)
  if (refusal)
    throw new DshError('undo-conflict', printablePath(`Nothing was ${participles[action]}, because ${refusal}`))
  const { session, sessions } = place
  const { restored, removed, moved, conflicts } = plan
  const keyNotes = lackingKeys(plan).map((path) => `${printablePath(path)}: it has a placeholder where it had a key`)
  const remaining = [...plan.remaining, ...keyNotes]
  const journal = await carryOut(place, plan.steps, participles[action])
  try {
    // What was cut off must not be resumed on top of files that have been changed under it.
    closeCutOffWork(session)
    const result = record({
      restored,
      removed,
      remaining,
      ...(moved.length > 0 && { moved }),
      ...(conflicts.length > 0 && { overwritten: conflicts }),
      journal,
    })
    session.sync()
    return result
  } catch (error) {
    const interrupted = findInterrupted(sessions.read(session.header.id, { unmask: true }).events)
    if (interrupted) await rollBack(place, journal, interrupted.steps)
    throw error
  }
}

function reasonToRefuse(plan: Plan, action: string, force: boolean): string | undefined {
  const { obstacles, conflicts } = plan
  if (obstacles.length > 0) return `${obstacles[0]}. Move it, then ${action} again.`
  if (force) return undefined
  // This comes first, because such a file also seems to have changed.
  const [keyed] = lackingKeys(plan)
  if (keyed) return `${keyed} held a key, which the log does not. Set the same key, then ${action} again.`
  if (conflicts.length > 0)
    return `these files have changed since:\n  ${conflicts.join('\n  ')}\nTo overwrite them, ${action} with --force.`
  return undefined
}

/** The files that would get a placeholder where they had a key. */
function lackingKeys({ steps }: Plan): string[] {
  return steps.flatMap((step) =>
    step.kind === 'file' && /\[dsh-key \w+ [0-9a-f]{8}\]/.test(step.after?.text ?? '') ? step.path : [],
  )
}
