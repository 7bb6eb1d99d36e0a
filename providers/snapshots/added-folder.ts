// Each folder that the user added has a recorder of its own. Its changes are logged with absolute paths, as a file
// tool's are outside the workspace, so undo treats both alike.
import { join } from 'node:path'
import { isInside } from '../../base/paths.ts'
import type { Difference } from './entry.ts'
import { type Interpretation, interpret } from './interpret.ts'
import type { Place } from './store.ts'

/** What changed in a place, with paths as the log gives them. */
export function changesIn({ root, addedTo }: Place, differences: Difference[], sinceMs: number): Interpretation {
  if (addedTo === undefined) return interpret(differences, sinceMs)
  const absolute = (path: string): string => join(root, path)
  const located = <Item extends { path: string }>(item: Item): Item => ({ ...item, path: absolute(item.path) })
  // An added folder may hold the workspace, which has its own recorder.
  const outside = differences.filter(({ path }) => !isInside(addedTo, absolute(path)))
  const { replaced, replacedFolders, moves, files, folders } = interpret(outside, sinceMs)
  return {
    replaced: replaced.map(located),
    replacedFolders: replacedFolders.map(located),
    moves: moves.map((move) => ({ ...move, from: absolute(move.from), to: absolute(move.to) })),
    files: files.map(located),
    folders: { created: folders.created.map(absolute), before: folders.before.map(located) },
  }
}
