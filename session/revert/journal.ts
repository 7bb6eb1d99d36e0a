// Carries out a plan, all or nothing.
//
// First everything that the steps will remove or overwrite is kept, and the steps are synced to the log. Only then is
// a file touched. If a step fails, the earlier ones are rolled back. If dsh is killed, the log holds steps with no
// `undo` or `redo` after them, and the session's next action rolls them back. The same steps are what redo reverts.
import { buffer } from 'node:stream/consumers'
import { allOf, lastOf } from '../../base/events.ts'
import { keepState } from '../../base/file-state.ts'
import { partOf } from '../../base/part-file.ts'
import { printablePath } from '../../base/path-bytes.ts'
import { absolutePath } from '../../base/paths.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { FileState, SessionEvent } from '../../seams/events.ts'
import type { FileSystem } from '../../seams/fs.ts'
import type { Session, Sessions } from '../../seams/session.ts'
import type { RevertStep } from '../../seams/undo.ts'
import { contentOf, readPieces } from './content.ts'
import type { PlannedStep } from './steps.ts'
import { type Entry, PlannedTree } from './tree.ts'

export interface Workplace {
  fs: FileSystem
  session: Session
  sessions: Sessions
}

/** Resolves with the `seq` of the journal, which the caller's `undo` or `redo` event must name to make it final. */
export async function carryOut(place: Workplace, planned: PlannedStep[], action: string): Promise<number> {
  const { session } = place
  const from = session.lastSeq + 1
  try {
    for (const step of planned) session.append('file/revert-step', await keepContents(place, step))
    session.append('file/revert', { steps: planned.length })
    session.sync()
  } catch (cause) {
    const message = `Nothing was ${action}, because a copy of the files could not be kept: ${messageOf(cause)}`
    throw new DshError('undo-failed', message, { cause })
  }
  const journal = session.lastSeq
  const steps = stepsOf(session.read(from), journal)
  let done = 0
  try {
    for (const step of steps) {
      await apply(place, step)
      done++
      if (step.kind === 'move') noteProgress(session, journal, limitAfter(steps, done))
    }
  } catch (cause) {
    await rollBack(place, journal, steps.slice(0, done + 1))
    throw new DshError('undo-failed', printablePath(`Nothing was ${action}: ${messageOf(cause)}`), { cause })
  }
  return journal
}

export function stepsOf(events: SessionEvent[], journal: number): RevertStep[] {
  const count = allOf(events, 'file/revert').find(({ seq }) => seq === journal)?.data.steps ?? 0
  const earlier = allOf(events, 'file/revert-step').filter(({ seq }) => seq < journal)
  return earlier.slice(earlier.length - count).map(({ data }) => data)
}

/** The steps that may be in effect of an undo or redo that never ended. */
export function findInterrupted(events: SessionEvent[]): { journal: number; steps: RevertStep[] } | undefined {
  const journal = lastOf(events, 'file/revert')?.seq
  if (journal === undefined) return undefined
  const later = events.filter(({ seq }) => seq > journal)
  if (later.some(({ type }) => type === 'undo' || type === 'redo')) return undefined
  const steps = stepsOf(events, journal)
  const limit = lastOf(later, 'file/revert-progress')?.data.limit ?? limitAfter(steps, 0)
  return limit === 0 ? undefined : { journal, steps: steps.slice(0, limit) }
}

/** Takes back those steps whose result is on disk. So it skips what was never done, and what has been edited since. */
export async function rollBack(place: Workplace, journal: number, steps: RevertStep[]): Promise<void> {
  const note = (limit: number): void => {
    try {
      noteProgress(place.session, journal, limit)
    } catch {
      // A log that cannot be written must not keep the files from going back.
    }
  }
  try {
    for (const [index, step] of [...steps.entries()].reverse()) {
      if (step.kind === 'move') note(index + 1)
      if (step.kind === 'file') await removePart(place.fs, step.path)
      if (await isInEffect(place.fs, step)) await apply(place, inverseOf(step))
      if (step.kind === 'move') note(index)
    }
  } catch (cause) {
    const message = `An undo or redo stopped partway, and could not be rolled back: ${messageOf(cause)}. Every file is kept. Mend the cause, then run it again.`
    throw new DshError('undo-failed', printablePath(message), { cause })
  }
  note(0)
}

/** A kill in the middle of a write leaves a temporary file, which would also keep its folder from going. */
async function removePart(fs: FileSystem, path: string): Promise<void> {
  const part = partOf(absolutePath(fs.root, path))
  if ((await new PlannedTree(fs).find(part))?.kind === 'file') await fs.remove(part)
}

/** Steps beyond the next move name paths that mean something else until that move is made. */
function limitAfter(steps: RevertStep[], done: number): number {
  for (let index = done; index < steps.length; index++) if (steps[index]?.kind === 'move') return index + 1
  return steps.length
}

function noteProgress(session: Session, journal: number, limit: number): void {
  session.append('file/revert-progress', { journal, limit })
  session.sync()
}

async function keepContents(place: Workplace, step: PlannedStep): Promise<RevertStep> {
  if (step.kind !== 'file') return step
  const { path, now, after, owner, inPlace } = step
  const { session, sessions } = place
  // A subagent's blob is copied, so that the steps need nothing but this session.
  if (after?.blob && owner) await session.blobs.put(sessions.blobs(owner).get(after.blob))
  return { kind: 'file', path, before: now && (await keepEntry(place, now)), after, inPlace: inPlace || undefined }
}

async function keepEntry({ fs, session }: Workplace, { kind, source, state, mode }: Entry): Promise<FileState | null> {
  if (!source) return state ?? null
  return kind === 'link' ? { link: await fs.readLink(source) } : keepState(session.blobs, readPieces(fs, source), mode)
}

function inverseOf(step: RevertStep): RevertStep {
  if (step.kind === 'move') return { kind: 'move', from: step.to, to: step.from }
  return { ...step, before: step.after, after: step.before } as RevertStep
}

async function isInEffect(fs: FileSystem, step: RevertStep): Promise<boolean> {
  const tree = new PlannedTree(fs)
  if (step.kind === 'move') return !(await tree.find(step.from)) && Boolean(await tree.find(step.to))
  const now = await tree.find(step.path)
  if (step.kind === 'file') return tree.matches(now, step.after)
  if (step.after === null) return !now
  return now?.kind === 'folder' && (step.before === null || now.mode === step.after)
}

async function apply({ fs, session }: Workplace, step: RevertStep): Promise<void> {
  if (step.kind === 'move') {
    if (!fs.move) throw new DshError('undo-failed', `This file system cannot move ${step.from} back.`)
    return fs.move(absolutePath(fs.root, step.from), absolutePath(fs.root, step.to))
  }
  const path = absolutePath(fs.root, step.path)
  if (step.after === null) return fs.remove(path)
  if (step.kind === 'folder') return fs.makeFolder(path, step.after)
  const { after, inPlace } = step
  if (after.link !== undefined) return fs.link(path, after.link)
  const content = contentOf(after, session.blobs)
  if (fs.replace && !inPlace) return fs.replace(path, content, after.mode)
  return fs.write(path, await buffer(content), after.mode)
}
