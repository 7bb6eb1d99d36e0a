import { argsOf, CallTree } from '../base/call-tree.ts'
import { allOf } from '../base/events.ts'
import { brief } from '../base/text.ts'
import { DshError } from '../kernel/index.ts'
import type { SessionEvent, SessionEvents } from '../seams/events.ts'
import type { Harness } from '../seams/harness.ts'
import type { CallRecord } from '../seams/records.ts'
import type { Session } from '../seams/session.ts'
import { collectEffects, type Effects, type Made } from './changes.ts'
import { standingUndos } from './redo.ts'
import { assertRevertible, commit, rollBackInterrupted, workplaceOf } from './revert/commit.ts'
import { describeUndo } from './revert/describe.ts'
import { stepsOf, type Workplace } from './revert/journal.ts'
import { findLosses, type Loss, spareOnlyCopies } from './revert/only-copies.ts'
import { historiesOf, type Plan, planRevert } from './revert/plan.ts'
import { listUncertain, splitByCertainty } from './revert/uncertain.ts'

export { describeRedo, describeUndo, describeUndoPreview } from './revert/describe.ts'

/** The tools whose commands go on in the background, where no snapshot follows them. */
const outlasting = /^(job|terminal)_/

export type Undone = SessionEvents['undo']

/** What an undo would do. It refuses if there are `obstacles`, and without `force` also if there are `conflicts`. */
export interface UndoPreview extends Omit<Plan, 'steps'>, Pick<Undone, 'from' | 'to' | 'uncertain'> {
  /** The number of the turn. A program that ran outside a turn has none. */
  turn?: number
}

export interface UndoOptions {
  force?: boolean
  /** With these two from a preview, no other turn is undone, and no other file of the user's is overwritten. */
  from?: number
  conflicts?: string[]
}

/** Reverts the file changes of the last turn or program that made any and is not undone. */
export async function undoLastChanges(
  harness: Harness,
  session: Session,
  { force = false, from: expectedFrom, conflicts: shown }: UndoOptions,
): Promise<Undone | undefined> {
  assertRevertible(session)
  await rollBackInterrupted(harness, session)
  await harness.ctx.parallel('snapshots/recover', session)
  const place = workplaceOf(harness, session)
  const { plan, remaining } = await planUndo(place, force)
  if (expectedFrom !== undefined && plan?.from !== expectedFrom)
    throw new DshError('usage', 'Nothing was undone, because that turn is not the next to undo any more.')
  const unseen = shown && plan?.conflicts.find((path) => !shown.includes(path))
  if (unseen) throw new DshError('usage', `Nothing was undone, because ${unseen} changed while you were asked.`)
  if (!plan) return remaining.length > 0 ? { from: 0, to: 0, restored: [], removed: [], remaining } : undefined
  return commit(place, plan, { action: 'undo', force }, (reverted) => {
    const { from, to, uncertain } = plan
    const undone = { from, to, ...reverted, ...(uncertain && { uncertain }) }
    session.append('undo', undone)
    const text = `[Notice from dsh] The user ran undo. ${describeUndo(undone)}`
    session.append('user/message', { source: 'notice', text })
    return undone
  })
}

/** Changes no file. Gives nothing if there is nothing to undo. */
export async function previewUndo(
  harness: Harness,
  session: Session,
  force: boolean,
): Promise<UndoPreview | undefined> {
  assertRevertible(session)
  await harness.ctx.parallel('snapshots/recover', session)
  const { plan } = await planUndo(workplaceOf(harness, session), force)
  if (!plan) return undefined
  const { steps: _steps, ...preview } = plan
  return preview
}

/** `remaining` has the effects of the turns that were passed over because they changed no file. */
async function planUndo(place: Workplace, force: boolean): Promise<{ plan?: Plan & UndoPreview; remaining: string[] }> {
  const log = place.session.read()
  const undos = standingUndos(log)
  let remaining: string[] = []
  let lossesSoFar: Loss[] = []
  for (const events of unitsOf(log).reverse()) {
    const from = events[0]?.seq ?? 0
    const earlier = undos.findLast(({ data }) => data.from === from)
    const effects = collectEffects(events, place.sessions, new CallTree(events), { unmask: true })
    const losses = await findLosses(place.fs, effects)
    const laterLosses = lossesSoFar
    lossesSoFar = [...laterLosses, ...losses]
    // Straight after an undo that left uncertain changes, a forced one reverts those.
    if (earlier && !(force && earlier === undos.at(-1) && earlier.data.uncertain)) continue
    const { certain, doubtful } = splitByCertainty(effects.made)
    const newFolders = certain.filter((one) => one.kind === 'folder' && one.before === null)
    const chosen = earlier ? [...newFolders, ...doubtful] : force ? effects.made : certain
    const lost = losses.filter(({ isGrave }) => isGrave)
    const reasonToStay = spareOnlyCopies(losses, laterLosses, effects)
    const plan = await planRevert(place.fs, backToOverwritten(chosen, log, from), reasonToStay)
    const uncertain = force ? [] : listUncertain(doubtful)
    remaining = [...plan.remaining, ...irreversible(effects), ...remaining]
    const found = [plan.steps, plan.restored, plan.removed, plan.obstacles, uncertain, lost, effects.gaps]
    if (found.every((list) => list.length === 0) && chosen.every(isAboutIgnored)) continue
    const turn = allOf(events, 'turn/start')[0]?.data.turn
    const to = events.at(-1)?.seq ?? 0
    return { plan: { ...plan, from, to, turn, remaining, ...(uncertain.length > 0 && { uncertain }) }, remaining }
  }
  return { remaining }
}

/** A turn that only ran a build or the tests is not the one that the user means to undo. */
function isAboutIgnored(one: Made): boolean {
  if (one.kind !== 'file') return one.kind === 'folder'
  const { before, after } = one.change
  return ![before, after].some((state) => state?.unkept && state.unkept !== 'ignored')
}

/** A file that a forced redo of this turn overwrote goes back to what the user had in it, not to its state before. */
function backToOverwritten(made: Made[], log: SessionEvent[], from: number): Made[] {
  const undos = new Set(allOf(log, 'undo').flatMap(({ seq, data }) => (data.from === from ? seq : [])))
  const firstChanges = new Map(historiesOf(made).map(({ path, first }) => [path, first.change]))
  const edits = new Map<string, Made>()
  for (const { data } of allOf(log, 'redo')) {
    if (!undos.has(data.undo) || !data.overwritten) continue
    for (const step of stepsOf(log, data.journal ?? 0)) {
      if (step.kind !== 'file' || !data.overwritten.includes(step.path)) continue
      const first = firstChanges.get(step.path)
      const change = { path: step.path, before: step.before, after: first?.before ?? null }
      if (first) edits.set(step.path, { kind: 'file', change, byTool: true })
    }
  }
  return [...edits.values(), ...made]
}

/** The events of each turn, and of each program outside a turn. */
function unitsOf(events: SessionEvent[]): SessionEvent[][] {
  const units: SessionEvent[][] = []
  let inTurn = false
  for (const event of events) {
    const program = event.type === 'tool/call' && event.data.parent === undefined && !inTurn
    if (event.type === 'turn/start' || program) units.push([])
    if (event.type === 'turn/start' || event.type === 'turn/end') inTurn = event.type === 'turn/start'
    units.at(-1)?.push(event)
  }
  return units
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
