// Writes changes in the form that `git apply` takes. The diffs of the audit are for reading, and leave out too much.
import { type Change, diffOf } from '../../base/diff.ts'
import { printablePath } from '../../base/printable-path.ts'
import type { FileState } from '../../seams/events.ts'

/** `omitted` are the files that a patch of text cannot carry. */
export function patchOf(changes: Change[]): { patch: string; omitted: string[] } {
  const isText = (state: FileState | null): boolean => !state || textOf(state) !== undefined
  const fits = ({ path, before, after }: Change): boolean => path.isWellFormed() && isText(before) && isText(after)
  return {
    patch: changes.filter(fits).flatMap(splitChangeOfKind).map(filePatch).join(''),
    omitted: changes.filter((change) => !fits(change)).map(({ path }) => printablePath(path)),
  }
}

const textOf = (state: FileState): string | undefined => state.link ?? state.text

function modeOf({ link, mode = 0 }: FileState): string {
  if (link !== undefined) return '120000'
  return mode & 0o100 ? '100755' : '100644'
}

/** To git, a file that becomes a link is a deletion and then a creation. */
function splitChangeOfKind(change: Change): Change[] {
  const { path, before, after } = change
  if (!before || !after || (before.link === undefined) === (after.link === undefined)) return [change]
  return [
    { path, before, after: null },
    { path, before: null, after },
  ]
}

function filePatch({ path, before, after }: Change): string {
  const [oldName, newName] = [quote(`a/${path}`), quote(`b/${path}`)]
  const [oldMode, newMode] = [before && modeOf(before), after && modeOf(after)]
  const modes = []
  if (!before) modes.push(`new file mode ${newMode}`)
  else if (!after) modes.push(`deleted file mode ${oldMode}`)
  else if (oldMode !== newMode) modes.push(`old mode ${oldMode}`, `new mode ${newMode}`)
  const hunks = hunksOf((before && textOf(before)) ?? '', (after && textOf(after)) ?? '')
  if (modes.length + hunks.length === 0) return ''
  const names = [`--- ${before ? oldName : '/dev/null'}`, `+++ ${after ? newName : '/dev/null'}`]
  return [`diff --git ${oldName} ${newName}`, ...modes, ...(hunks.length > 0 ? names : []), ...hunks, ''].join('\n')
}

function quote(name: string): string {
  const escaped = name.replace(/["\\]|\p{Cc}/gu, (char) =>
    [...Buffer.from(char)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join(''),
  )
  return escaped === name && !name.includes(' ') ? name : `"${escaped}"`
}

/** Texts that differ too much to be compared quickly become one hunk, which replaces every line. */
function hunksOf(old: string, fresh: string): string[] {
  const hunks = diffOf({ path: '', before: { text: old }, after: { text: fresh } })
    .split('\n')
    .slice(2)
  if (hunks.length === 0 || hunks[0]?.startsWith('@@')) return hunks
  const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? []
  const range = (text: string): string => (text === '' ? '0,0' : `1,${linesOf(text).length}`)
  const marked = (text: string, sign: string): string[] =>
    linesOf(text).map(
      (line) => sign + (line.endsWith('\n') ? line.slice(0, -1) : `${line}\n\\ No newline at end of file`),
    )
  return [`@@ -${range(old)} +${range(fresh)} @@`, ...marked(old, '-'), ...marked(fresh, '+')]
}
