import { structuredPatch } from 'diff'
import type { FileChange, FileState } from '../seams/events.ts'

export type Change = Pick<FileChange, 'path' | 'before' | 'after'>

export function sameContent(a: FileState | null, b: FileState | null): boolean {
  if (!a || !b) return a === b
  if (a.unkept || b.unkept) return false
  return a.text === b.text && a.base64 === b.base64 && a.blob === b.blob && a.link === b.link
}

/** One change for each file, from its first state to its last. Files that ended as they began are left out. */
export function netChanges(changes: Iterable<Change>): Change[] {
  // A large state is read from disk when it is looked at, so those in between are not.
  const ends = new Map<string, [first: Change, last: Change]>()
  for (const change of changes) ends.set(change.path, [ends.get(change.path)?.[0] ?? change, change])
  const net = [...ends].map(([path, [first, last]]) => ({ path, before: first.before, after: last.after }))
  const sameMode = ({ before, after }: Change): boolean => (after?.mode ?? before?.mode) === before?.mode
  return net.filter((change) => !sameContent(change.before, change.after) || !sameMode(change))
}

const contextLines = 3

/** Leaves out most of the equal lines at both ends, so that a small edit to a large file is cheap to compare. */
function trimEqualEnds(old: string, fresh: string): { old: string; fresh: string; skippedLines: number } {
  const shorter = Math.min(old.length, fresh.length)
  let head = 0
  while (head < shorter && old.charCodeAt(head) === fresh.charCodeAt(head)) head++
  let tail = 0
  while (tail < shorter - head && old.charCodeAt(old.length - 1 - tail) === fresh.charCodeAt(fresh.length - 1 - tail))
    tail++
  let start = head
  let end = old.length - tail
  for (let line = 0; line <= contextLines + 1; line++) {
    start = start > 1 ? old.lastIndexOf('\n', start - 2) + 1 : 0
    end = old.indexOf('\n', end) + 1 || old.length
  }
  let skippedLines = 0
  for (let at = old.indexOf('\n'); at >= 0 && at < start; at = old.indexOf('\n', at + 1)) skippedLines++
  return { old: old.slice(start, end), fresh: fresh.slice(start, fresh.length - (old.length - end)), skippedLines }
}

/** A unified diff. */
export function diffOf({ path, before, after }: Change): string {
  const head = `--- ${before ? `a/${path}` : '/dev/null'}\n+++ ${after ? `b/${path}` : '/dev/null'}`
  if (before?.base64 !== undefined || after?.base64 !== undefined) return `${head}\n(binary file)`
  if (before?.unkept || after?.unkept) return `${head}\n(content not kept: ${before?.unkept ?? after?.unkept})`
  if (before?.blob || after?.blob) return `${head}\n(binary or large file)`
  const textOf = (state: FileState | null): string => (state?.link ? `link to ${state.link}\n` : (state?.text ?? ''))
  const { old, fresh, skippedLines } = trimEqualEnds(textOf(before), textOf(after))
  const patch = structuredPatch(path, path, old, fresh, '', '', { context: contextLines, maxEditLength: 5000 })
  if (!patch) return `${head}\n(more than 5,000 lines differ)`
  const range = (start: number, lines: number): string => `${skippedLines + (lines === 0 ? start - 1 : start)},${lines}`
  const hunks = patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
    ...lines,
  ])
  const modes = before?.mode && after?.mode && before.mode !== after.mode
  return [head, ...(modes ? [`(mode ${before.mode?.toString(8)} to ${after.mode?.toString(8)})`] : []), ...hunks].join(
    '\n',
  )
}
