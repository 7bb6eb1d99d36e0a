import { posix } from 'node:path'
import { DshError } from '../kernel/index.ts'
import { type Change, netChanges, sameContent } from '../seams/diff.ts'
import { allOf, type FileChange, lastOf, type SessionEvent, type SessionEvents } from '../seams/events.ts'
import { bytesOf, readState } from '../seams/file-state.ts'
import { absolutePath, type FileSystem } from '../seams/fs.ts'
import { argsOf, type CallRecord, CallTree } from '../seams/records.ts'
import type { Session, Sessions } from '../seams/session.ts'
import { brief, plural } from '../seams/text.ts'
import { type Effects, effectsOf } from './changes.ts'

export type Undone = SessionEvents['undo']

/** Reverts the file changes of the last turn or program that made any and is not undone. */
export async function undo(
  session: Session,
  sessions: Sessions,
  fs: FileSystem,
  force: boolean,
): Promise<Undone | undefined> {
  if (session.header.dryRun)
    throw new DshError('usage', `Session ${session.header.id} was a dry run, and changed nothing.`)
  let remaining: string[] = []
  for (const events of unitsOf(session.read()).reverse()) {
    const tree = new CallTree(events)
    const effects = effectsOf(events, sessions, tree)
    const changes = netChanges(effects.changes)
    remaining = [...irreversible(effects), ...remaining]
    if (changes.length === 0 && effects.gaps.length === 0) continue
    const { restored, removed } = await revert(fs, changes, effects.changes, force)
    const undone = { from: events[0]?.seq ?? 0, to: events.at(-1)?.seq ?? 0, restored, removed, remaining }
    if (changes.length > 0) record(session, undone, tree.roots)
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
    return [effects === 'other' ? what : `${what}: whatever it did to ignored files, to git or beyond the workspace`]
  }
  return [...gaps, ...new Set(calls.flatMap(describe))]
}

async function revert(
  fs: FileSystem,
  changes: Change[],
  all: FileChange[],
  force: boolean,
): Promise<Pick<Undone, 'restored' | 'removed'>> {
  const at = (path: string): string => absolutePath(fs.root, path)
  const conflicts = force ? [] : await conflictsOf(fs, changes, all)
  if (conflicts.length > 0) {
    throw new DshError(
      'undo-conflict',
      `Nothing was undone, because these files have changed since:\n  ${conflicts.join('\n  ')}\nTo overwrite them, undo with --force.`,
    )
  }
  const masked = changes.find(({ before }) => /\[dsh-key \w+ [0-9a-f]{8}\]/.test(before?.text ?? ''))
  if (masked && !force) {
    throw new DshError(
      'undo-conflict',
      `Nothing was undone: ${masked.path} held a key, which the log does not. Set the same key, then undo again.`,
    )
  }
  const created = changes.filter(({ before }) => !before)
  for (const { path } of created) if (await isDirect(fs, at(path))) await fs.remove(at(path))
  const folders = new Set(all.flatMap((change) => change.folders ?? []))
  for (const folder of [...folders].sort((a, b) => b.length - a.length)) {
    if ((await fs.stat(at(folder)))?.kind === 'folder' && (await isDirect(fs, at(folder)))) await fs.remove(at(folder))
  }
  for (const { path, before } of changes) {
    if (!before) continue
    if (!(await isDirect(fs, at(path))))
      throw new DshError('undo-conflict', `A folder above ${path} is now a link. Remove it, then undo again.`)
    if (before.link === undefined) await fs.write(at(path), bytesOf(before), before.mode)
    else await fs.link(at(path), before.link)
  }
  return {
    restored: changes.filter(({ before }) => before).map(({ path }) => path),
    removed: created.map(({ path }) => path),
  }
}

/** Whether no link leads the path elsewhere. */
async function isDirect(fs: FileSystem, path: string): Promise<boolean> {
  return (await fs.realPath(posix.dirname(path))) === posix.dirname(path)
}

/** The files in which an undo would destroy somebody else's work: done after the changes, or between them. */
async function conflictsOf(fs: FileSystem, changes: Change[], all: FileChange[]): Promise<string[]> {
  const last = new Map<string, FileChange>()
  const conflicts = new Set<string>()
  for (const change of all) {
    const previous = last.get(change.path)
    if (previous && ![previous.after, previous.before].some((state) => sameContent(state, change.before)))
      conflicts.add(change.path)
    last.set(change.path, change)
  }
  for (const { path, before, after } of changes) {
    const absolute = absolutePath(fs.root, path)
    const direct = await isDirect(fs, absolute)
    const now = direct ? await readState(fs, absolute) : null
    // A crash may have come between logging the last change and making it, or halfway through an undo.
    if (![after, before, last.get(path)?.before ?? before].some((state) => sameContent(state, now))) conflicts.add(path)
  }
  return changes.map(({ path }) => path).filter((path) => conflicts.has(path))
}

function record(session: Session, undone: Undone, calls: CallRecord[]): void {
  // What was cut off must not be resumed on top of files that are back as they were.
  const error = { code: 'outcome-unknown', message: 'It was interrupted, and its file changes were then undone.' }
  for (const { id, result } of calls) if (!result) session.append('tool/result', { call: id, status: 'unknown', error })
  const turn = lastOf(session.history, 'turn/start')
  if (turn && turn.seq > (lastOf(session.history, 'turn/end')?.seq ?? 0))
    session.append('turn/end', { ...turn.data, reason: 'cancelled' })
  session.append('undo', undone)
  session.append('user/message', {
    source: 'notice',
    text: `[Notice from dsh] The user ran undo. ${describeUndo(undone)}`,
  })
  session.sync()
}
