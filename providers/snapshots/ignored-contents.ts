// Ignored folders are not scanned, yet a command can take the only copy of something out of one:
//
//   mv data/x.csv .                        Undo must move the file back.
//   tar czf logs.tgz logs && rm logs/*     Undo must leave the archive.
//
// So the ignored folders that a command's text names are listed before it runs, and what has gone from them afterwards
// is added to the differences of the scan. A folder that also gained a file was rebuilt, and has lost nothing of value.
import { resolve } from 'node:path'
import { displayPath, isInside } from '../../base/paths.ts'
import { lstat, realPath } from '../disk.ts'
import { childPath, type Difference, type Entry, entryOf, identityOf, splitPath } from './entry.ts'
import { readNames } from './read.ts'
import type { Tree } from './tree.ts'

const maxFolders = 8
const maxEntries = 2000
/** For one folder. Files that were moved out of it do not count. */
const maxLosses = 20
const neverListed = /(^|\/)(\.git|node_modules)(\/|$)/

/** What one folder held, by path in the workspace. `ignored` is the outermost ignored folder at or above it. */
export interface Listing {
  folder: string
  ignored: string
  entries: Map<string, Entry>
}

/** The absolute paths that the words of a command may stand for, each up to its first wildcard or variable. */
export function pathsNamedBy(command: string, cwd: string): string[] {
  const quoted = [...command.matchAll(/"([^"\n]*)"|'([^'\n]*)'|((?:\\ |[^\s;&|<>()='"])+)/g)]
  const whole = quoted.map(([, double, single, bare]) => double ?? single ?? bare?.replaceAll('\\ ', ' ') ?? '')
  const words = [...whole, ...command.split(/[\s;&|<>()='"]+/)].map(literalStartOf)
  // A word may start from any folder that the command changes to.
  const folders = [cwd]
  for (const [index, word] of whole.entries()) {
    const target = /^(cd|pushd|-C)$/.test(word) && folders.length < maxFolders ? whole[index + 1] : undefined
    if (target) folders.push(resolve(folders.at(-1) ?? cwd, target), resolve(cwd, target))
  }
  return [
    ...new Set([...new Set(folders)].flatMap((folder) => [folder, ...words.map((word) => resolve(folder, word))])),
  ]
}

function literalStartOf(word: string): string {
  const wildcard = word.search(/[*?[{$]/)
  return wildcard < 0 ? word : word.slice(0, word.lastIndexOf('/', wildcard) + 1)
}

export function listIgnored(tree: Tree, root: string, named: string[]): Listing[] {
  const folders = new Map<string, string>()
  for (const absolute of named) {
    const path = isInside(root, absolute) ? displayPath(root, absolute) : ''
    const ignored = neverListed.test(path) ? undefined : tree.ignoredFolderOf(path)
    const entry = ignored === undefined ? undefined : entryAt(root, path)
    if (ignored === undefined || !entry) continue
    const folder = entry.kind === 'folder' ? path : splitPath(path)[0]
    // A link on the way could lead out of the workspace.
    if (realPath(`${root}/${folder}`) === `${root}/${folder}`) folders.set(folder, ignored)
  }
  const outermost = [...folders].filter(([folder]) => ![...folders.keys()].some((it) => folder.startsWith(`${it}/`)))
  return outermost.slice(0, maxFolders).map(([folder, ignored]) => ({ folder, ignored, entries: list(root, folder) }))
}

/** What has left a listed folder, or was emptied in it. `scanned` are the differences that the scan has found. */
export function lossesIn({ folder, ignored, entries }: Listing, root: string, scanned: Difference[]): Difference[] {
  const arrived = new Set(scanned.flatMap(({ after }) => (after ? identityOf(after) : [])))
  const own = scanned.find(({ path }) => path === ignored)
  // The scan itself accounts for an ignored folder that was removed or moved as a whole.
  if (own?.before && (own.after?.kind !== 'folder' || isMovedAway(own.before, own.after, arrived))) return []
  const gone = new Set<string>()
  // What is inside a folder that was moved needs no move of its own.
  const carriedOff = new Set<string>()
  const moved: Difference[] = []
  const lost: Difference[] = []
  for (const [path, before] of entries) {
    if (path === ignored) continue
    if (carriedOff.has(splitPath(path)[0])) {
      carriedOff.add(path)
      continue
    }
    const after = entryAt(root, path)
    const hasMoved = isMovedAway(before, after, arrived)
    const isInGoneFolder = gone.has(splitPath(path)[0])
    const wasEmptied = after?.kind === 'file' && after.size === 0 && before.size > 0
    if (!after) gone.add(path)
    if (hasMoved) carriedOff.add(path)
    if (hasMoved) moved.push({ path, before, after })
    else if (!isInGoneFolder && (!after || wasEmptied)) lost.push({ path, before, after })
  }
  const isNewFile = ([path, { kind, size }]: [string, Entry]): boolean =>
    kind === 'file' && size > 0 && !entries.has(path)
  const wasRebuilt = lost.length > 0 && entries.size < maxEntries && [...list(root, folder)].some(isNewFile)
  return wasRebuilt ? moved : [...moved, ...lost.slice(0, maxLosses)]
}

function isMovedAway(before: Entry, after: Entry | undefined, arrived: Set<string>): boolean {
  return after?.inode !== before.inode && arrived.has(identityOf(before))
}

/** The folder and what is in it, outermost first. No link is followed. */
function list(root: string, folder: string): Map<string, Entry> {
  const entries = new Map<string, Entry>()
  const add = (path: string): void => {
    const entry = entries.size < maxEntries && !neverListed.test(path) ? entryAt(root, path) : undefined
    if (entry) entries.set(path, entry)
  }
  add(folder)
  for (const [path, { kind }] of entries) {
    if (kind !== 'folder' || entries.size >= maxEntries) continue
    for (const name of namesIn(`${root}/${path}`)) add(childPath(path, name))
  }
  return entries
}

/** A path that this user cannot look at counts as missing, which only makes undo more careful. */
function entryAt(root: string, path: string): Entry | undefined {
  try {
    const stat = lstat(`${root}/${path}`)
    const entry = stat && entryOf(stat)
    return entry && { ...entry, unkept: 'ignored' }
  } catch {
    return undefined
  }
}

function namesIn(folder: string): string[] {
  try {
    return readNames(folder)
  } catch {
    return []
  }
}
