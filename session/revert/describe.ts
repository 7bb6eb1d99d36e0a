import { printablePath } from '../../base/path-bytes.ts'
import { plural } from '../../base/text.ts'
import type { Reverted } from '../../seams/undo.ts'
import type { UndoPreview } from '../undo.ts'

const listedLines = 50

export function describeUndo(undone: Reverted | undefined): string {
  return describe(undone, {
    done: 'Undid the changes to',
    nothing: undone?.uncertain?.length ? 'Nothing was changed.' : 'There are no file changes to undo.',
    overwritten: 'These had changed since. `dsh redo` brings them back:',
    remaining: 'Cannot be undone:',
  })
}

export function describeUndoPreview(preview: UndoPreview): string {
  const { turn, moved, restored, removed, conflicts, obstacles, remaining, uncertain = [] } = preview
  const unit = turn === undefined ? 'the last program or command' : `turn ${turn}`
  const files = [
    ...moved.map(({ from, to }) => `move ${from} to ${to}`),
    ...restored.map((path) => `restore ${path}`),
    ...removed.map((path) => `remove ${path}`),
  ]
  const lines = [
    ...(files.length > 0 ? section(`Undoing ${unit} would:`, files) : [`Undoing ${unit} would change no file.`]),
    ...section('These have changed since, and only a forced undo overwrites them:', conflicts),
    ...section(
      "These may not be the agent's changes, and only a forced undo reverts them:",
      uncertain.map(({ path, reason }) => `${path}: ${reason}`),
    ),
    ...section('It would not undo:', remaining),
    ...section('It cannot be undone, because:', obstacles),
  ]
  return printablePath(lines.join('\n'))
}

export function describeRedo(redone: Reverted | undefined): string {
  return describe(redone, {
    done: 'Took back the undo of',
    nothing: redone ? 'Took back an undo that had changed no files.' : 'There is no undo to take back.',
    overwritten: 'These had changed since. `dsh undo` brings them back:',
    remaining: 'Cannot be redone:',
  })
}

function describe(
  reverted: Reverted | undefined,
  words: Record<'done' | 'nothing' | 'overwritten' | 'remaining', string>,
): string {
  const { restored = [], removed = [], moved = [], remaining = [], overwritten = [], uncertain = [] } = reverted ?? {}
  const files = [
    ...moved.map(({ from, to }) => `moved ${from} to ${to}`),
    ...restored.map((path) => `restored ${path}`),
    ...removed.map((path) => `removed ${path}`),
  ]
  const lines = [
    ...(files.length > 0 ? section(`${words.done} ${plural(files.length, 'file')}:`, files) : [words.nothing]),
    ...section(words.overwritten, overwritten),
    ...section(
      "Left, because these changes may not be the agent's. To revert them too, undo with --force:",
      uncertain.map(({ path, reason }) => `${path}: ${reason}`),
    ),
    ...section(words.remaining, remaining),
  ]
  return printablePath(lines.join('\n'))
}

function section(heading: string, items: string[]): string[] {
  if (items.length === 0) return []
  const more = items.length > listedLines ? [`… and ${items.length - listedLines} more`] : []
  return [heading, ...[...items.slice(0, listedLines), ...more].map((item) => `  ${item}`)]
}
