// Turns the differences between two scans into what a command did. Two things need more than a comparison by path:
//
//   mv app.db backup.db    Content that is not kept can be put back only by moving it, so its moves are found by inode.
//   mv data/x.csv .        A file that comes out of an ignored folder looks new, but the command did not create it.
import type { FolderChanges } from '../../seams/file-state.ts'
import { clockSlackMs, type Difference, type Entry, identityOf, splitPath, unknownFile } from './entry.ts'

export interface FileDifference extends Difference {
  uncertain?: string
}

export interface Move {
  from: string
  to: string
}

export interface Interpretation {
  /** What the moves replaced, which is logged before them. */
  replaced: FileDifference[]
  replacedFolders: FolderChanges['before']
  moves: Move[]
  files: FileDifference[]
  folders: Pick<FolderChanges, 'created' | 'before'>
}

/** `sinceMs` is when the earlier scan began. */
export function interpret(differences: Difference[], sinceMs: number): Interpretation {
  const byPath = netDifferences(differences)
  const seenBefore = new Set(differences.flatMap(({ before }) => (before ? identityOf(before) : [])))
  const moves = findMoves([...byPath.values()])
  const replaced = applyMoves(byPath, moves)
  const vacated = new Set(moves.map(({ from }) => from))
  const all = [...byPath.values()]
  // Folders that were ignored or closed, and whose content this scan is the first to see.
  const opened = new Set(all.flatMap(({ path, before, after }) => (isOpaque(before) && isOpen(after) ? path : [])))
  const isOld = (timeMs: number): boolean => timeMs < sinceMs - clockSlackMs

  function explain(difference: Difference): FileDifference[] {
    const { path, before, after } = difference
    if (!after) return [difference]
    // What a command builds in ignored places is not undone, unless it stands in the way of a move back.
    if (!before && after.unkept === 'ignored') return vacated.has(path) ? [difference] : []
    if (!before && isAtOrUnder(path, opened)) {
      return after.kind === 'folder' || isOld(after.ctimeMs) ? [] : [{ path, before: unknownFile, after }]
    }
    const cameFromOutside = after.bornMs > 0 && isOld(after.bornMs) && !seenBefore.has(identityOf(after))
    if (after.kind === 'folder' || !cameFromOutside) return [difference]
    if (!before) return [{ path, before: unknownFile, after }]
    return [{ ...difference, uncertain: 'it was replaced by a file from a place that is not recorded' }]
  }

  const explained = all.flatMap(explain)
  return {
    replaced: replaced.flatMap(filePart),
    replacedFolders: folderChanges(replaced).before,
    moves,
    files: explained.flatMap(filePart),
    folders: folderChanges(explained),
  }
}

const isOpen = (entry?: Entry): boolean => entry?.kind === 'folder' && !entry.unkept
const isOpaque = (entry?: Entry): boolean => entry?.kind === 'folder' && entry.unkept !== undefined

function isAtOrUnder(path: string, folders: ReadonlySet<string>): boolean {
  return folders.size > 0 && path !== '' && (folders.has(path) || isAtOrUnder(splitPath(path)[0], folders))
}

/** One scan may visit a path twice. */
function netDifferences(differences: Difference[]): Map<string, Difference> {
  const byPath = new Map<string, Difference>()
  for (const difference of differences) {
    byPath.set(difference.path, { ...(byPath.get(difference.path) ?? difference), after: difference.after })
  }
  return byPath
}

/** In an order in which they can be made. Files that swapped places have no such order, and count as changed. */
function findMoves(differences: Difference[]): Move[] {
  const sources = new Map<string, string>()
  for (const { path, before, after } of differences) {
    if (before?.unkept && (!after || after.inode !== before.inode)) sources.set(identityOf(before), path)
  }
  const waiting = new Map<string, string>()
  for (const { path, after } of differences) {
    const from = after && sources.get(identityOf(after))
    if (from !== undefined && !waiting.has(from)) waiting.set(from, path)
  }
  const moves: Move[] = []
  for (let count = -1; count < moves.length; ) {
    count = moves.length
    for (const [from, to] of waiting) {
      if (waiting.has(to)) continue
      moves.push({ from, to })
      waiting.delete(from)
    }
  }
  return moves
}

/** Rewrites the differences so that they start from the state after the moves. Gives what the moves replaced. */
function applyMoves(byPath: Map<string, Difference>, moves: Move[]): Difference[] {
  const moved = moves.map(({ from, to }) => ({ to, before: byPath.get(from)?.before, after: byPath.get(to)?.after }))
  for (const { from } of moves) byPath.set(from, { path: from, after: byPath.get(from)?.after })
  const targets = new Set(moves.map(({ to }) => to))
  const replaced: Difference[] = []
  for (const { path, before } of byPath.values()) {
    if (!isAtOrUnder(path, targets)) continue
    if (before) replaced.push({ path, before })
    byPath.delete(path)
  }
  for (const { to, before, after } of moved)
    if (before?.kind === 'file' || before?.mode !== after?.mode) byPath.set(to, { path: to, before, after })
  return replaced
}

/** The difference as undo sees files, to which an ignored folder is one thing. Nothing if it is no change to them. */
function filePart(difference: FileDifference): FileDifference[] {
  if (difference.before?.kind === 'folder' && difference.after?.kind === 'folder') return []
  const before = isOpen(difference.before) ? undefined : difference.before
  const after = isOpen(difference.after) ? undefined : difference.after
  return (before && after ? isUnchanged(before, after) : before === after) ? [] : [{ ...difference, before, after }]
}

function isUnchanged(before: Entry, after: Entry): boolean {
  if (before.kind !== after.kind) return false
  if (!before.unkept && !after.unkept) {
    return before.object === after.object && before.target === after.target && before.mode === after.mode
  }
  return (
    before.inode === after.inode &&
    before.mtimeMs === after.mtimeMs &&
    before.size === after.size &&
    before.mode === after.mode
  )
}

function folderChanges(differences: Difference[]): Interpretation['folders'] {
  const created = differences.filter(({ before, after }) => isOpen(after) && before?.kind !== 'folder')
  const before = differences.flatMap(({ path, before, after }) => {
    const isSame = after?.kind === 'folder' && after.mode === before?.mode
    // An ignored folder cannot be made again, but one that is still there can get its mode back.
    const isRestorable = isOpen(before) || (before?.kind === 'folder' && after?.kind === 'folder')
    return before && isRestorable && !isSame ? { path, mode: before.mode } : []
  })
  return { created: created.map(({ path }) => path), before }
}
