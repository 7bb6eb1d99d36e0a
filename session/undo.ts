import { argsOf, CallTree } from '../base/call-tree.ts'
import { allOf } from '../base/events.ts'
import { brief, plural } from '../base/text.ts'
import { DshError } from '../kernel/index.ts'
import type { SessionEvent, SessionEvents } from '../seams/events.ts'
import type { Harness } from '../seams/harness.ts'
import type { CallRecord } from '../seams/records.ts'
import type { Session } from '../seams/session.ts'
import { collectEffects, type Effects } from './changes.ts'
import { closeCutOffWork } from './discard.ts'
import { revert } from './revert.ts'

/** The tools whose commands go on in the background, where no snapshot follows them. */
const outlasting = /^(job|terminal)_/

export type Undone = SessionEvents['undo']

/** Reverts the file changes of the last turn or program that made any and is not undone. */
export async function undoLastChanges(harness: Harness, session: Session, force: boolean): Promise<Undone | undefined> {
  const { id, parent, dryRun } = session.header
  if (dryRun) throw new DshError('usage', `Session ${id} was a dry run, and changed nothing.`)
  if (parent) throw new DshError('usage', `Session ${id} is a subagent's. Undo its parent: dsh undo ${parent.session}`)
  await harness.ctx.parallel('snapshots/recover', session)
  const sessions = harness.service('sessions')
  const fs = harness.service('fs')
  let remaining: string[] = []
  for (const events of unitsOf(session.read()).reverse()) {
    const tree = new CallTree(events)
    const effects = collectEffects(events, sessions, tree, { unmask: true })
    remaining = [...irreversible(effects), ...remaining]
    const { restored, removed } = await revert(fs, effects, force)
    if (restored.length + removed.length + effects.gaps.length === 0) continue
    const undone = { from: events[0]?.seq ?? 0, to: events.at(-1)?.seq ?? 0, restored, removed, remaining }
    record(session, undone)
    return undone
  }
  return remaining.length > 0 ? { from: 0, to: 0, restored: [], removed: [], remaining } : undefined
}

export function describeUndo(undone: Undone | undefined): string {
  const { restored = [], removed = [], remaining = [] } = undone ?? {}
  const list = (lines: string[]): string[] =>
    [...lines.slice(0, 50), ...(lines.length > 50 ? [`… and ${lines.length - 50} more`] : [])].map(
      (line) => `  ${line}`,
    )
  const files = [...restored.map((path) => `restored ${path}`), ...removed.map((path) => `removed ${path}`)]
  return [
    ...(files.length > 0
      ? [`Undid the changes to ${plural(files.length, 'file')}:`, ...list(files)]
      : ['There are no file changes to undo.']),
    ...(remaining.length > 0 ? ['Cannot be undone:', ...list(remaining)] : []),
  ].join('\n')
}

/** The events of each turn, and of each program outside a turn, except those that are undone. */
function unitsOf(events: SessionEvent[]): SessionEvent[][] {
  const units: SessionEvent[][] = []
  let inTurn = false
  for (const event of events) {
    const program = event.type === 'tool/call' && event.data.parent === undefined && !inTurn
    if (event.type === 'turn/start' || program) units.push([])
    if (event.type === 'turn/start' || event.type === 'turn/end') inTurn = event.type === 'turn/start'
    units.at(-1)?.push(event)
  }
  const undone = new Set(allOf(events, 'undo').map(({ data }) => data.from))
  return units.filter(([first]) => !undone.has(first?.seq ?? 0))
}

function irreversible({ calls, gaps }: Effects): string[] {
  const describe = (record: CallRecord): string[] => {
    const { effects } = record.start?.data ?? {}
    if (effects !== 'shell' && effects !== 'other') return []
    const what = `${record.call.tool} ${brief(JSON.stringify(argsOf(record)), 80)}`
    if (effects === 'other') return [what]
    const later = outlasting.test(record.call.tool) ? 'after its program had ended, ' : ''
    return [`${what}: whatever it did ${later}to ignored files, to git or beyond the workspace`]
  }
  return [...gaps, ...new Set(calls.flatMap(describe))]
}

function record(session: Session, undone: Undone): void {
  // What was cut off must not be resumed on top of files that are back as they were.
  closeCutOffWork(session)
  session.append('undo', undone)
  session.append('user/message', {
    source: 'notice',
    text: `[Notice from dsh] The user ran undo. ${describeUndo(undone)}`,
  })
  session.sync()
}
