import { posix } from 'node:path'
import { type Change, netChanges, sameContent } from '../base/diff.ts'
import { bytesOf, readState } from '../base/file-state.ts'
import { absolutePath, displayPath } from '../base/paths.ts'
import { DshError } from '../kernel/index.ts'
import type { FileChange, FileState } from '../seams/events.ts'
import type { FileSystem } from '../seams/fs.ts'
import type { Effects } from './changes.ts'

/** Puts files and folders back as they were before these effects. Every check comes before the first change. */
export async function revert(
  fs: FileSystem,
  effects: Effects,
  force: boolean,
): Promise<{ restored: string[]; removed: string[] }> {
  const at = (path: string): string => absolutePath(fs.root, path)
  const changes = netChanges(effects.changes)
  const [created, restored] = [changes.filter(({ before }) => !before), changes.filter(({ before }) => before)]
  const folders = foldersBefore(effects)
  await assertNothingInTheWay(fs, restored, new Set(created.map(({ path }) => at(path))))
  if (!force) await assertNothingLost(fs, changes, effects.changes)

  for (const { path } of created) if (await isDirect(fs, at(path))) await fs.remove(at(path))
  const removedFolders: string[] = []
  for (const [path, mode] of folders.toReversed()) {
    if (mode !== undefined || !(await isFolder(fs, at(path)))) continue
    await fs.remove(at(path))
    if (!(await fs.stat(at(path)))) removedFolders.push(path)
  }
  for (const { path, before } of restored) {
    if (await isFolder(fs, at(path))) await fs.remove(at(path))
    if (before?.link !== undefined) await fs.link(at(path), before.link)
    else if (before) await fs.write(at(path), bytesOf(before), before.mode)
  }
  const restoredFolders: string[] = []
  for (const [path, mode] of folders.toReversed()) {
    if (mode === undefined || !(await isDirect(fs, at(path)))) continue
    await fs.makeFolder(at(path), mode)
    if (await isFolder(fs, at(path))) restoredFolders.push(path)
  }
  return { restored: namesOf(restored, restoredFolders), removed: namesOf(created, removedFolders) }
}

/** The files, and those folders that no file stands for. */
function namesOf(changes: Change[], folders: string[]): string[] {
  const files = changes.map(({ path }) => path)
  const implied = new Set([...files, ...folders].map((path) => posix.dirname(path)))
  return [...files, ...folders.filter((path) => !implied.has(path)).map((path) => `${path}/`)]
}

/** Each folder's first mode, or none if it did not exist. Outermost first. */
function foldersBefore({ folders }: Effects): [path: string, mode: number | undefined][] {
  const first = new Map<string, number | undefined>()
  for (const { created, before } of folders.toReversed()) {
    for (const path of created) first.set(path, undefined)
    for (const { path, mode } of before) first.set(path, mode)
  }
  return [...first].sort(([a], [b]) => a.length - b.length)
}

/** Whether no link leads the path elsewhere. */
async function isDirect(fs: FileSystem, path: string): Promise<boolean> {
  return (await fs.realPath(posix.dirname(path))) === posix.dirname(path)
}

async function isFolder(fs: FileSystem, path: string): Promise<boolean> {
  return (await fs.stat(path))?.kind === 'folder' && isDirect(fs, path)
}

/** Not even force removes what the session never touched. */
async function assertNothingInTheWay(fs: FileSystem, restored: Change[], going: Set<string>): Promise<void> {
  async function obstacleTo(path: string): Promise<string | undefined> {
    const parts = path.split('/')
    for (let depth = 2; depth < parts.length; depth++) {
      const above = parts.slice(0, depth).join('/')
      const kind = (await fs.stat(above))?.kind
      if (kind !== 'folder') return kind && !going.has(above) ? above : undefined
    }
    if ((await fs.stat(path))?.kind !== 'folder') return undefined
    return (await fs.list(path, new AbortController().signal)).find((file) => !going.has(file))
  }
  for (const { path } of restored) {
    const obstacle = await obstacleTo(absolutePath(fs.root, path))
    if (obstacle) throw refusal(`${displayPath(fs.root, obstacle)} is in the way of ${path}. Move it, then undo again.`)
  }
}

/** Refuses where an undo would destroy somebody else's work: done after the changes, or between them. */
async function assertNothingLost(fs: FileSystem, changes: Change[], all: FileChange[]): Promise<void> {
  const last = new Map<string, FileChange>()
  const conflicts = new Set<string>()
  for (const change of all) {
    const previous = last.get(change.path)
    const follows = !previous || [previous.after, previous.before].some((state) => sameContent(state, change.before))
    if (!follows || change.late) conflicts.add(change.path)
    last.set(change.path, change)
  }
  for (const { path, before, after } of changes) {
    const absolute = absolutePath(fs.root, path)
    const now = (await isDirect(fs, absolute)) ? await readState(fs, absolute) : null
    const isNow = (state: FileState | null): boolean =>
      sameContent(state, now) && (state?.mode ?? now?.mode) === now?.mode
    // A crash may have come between logging the last change and making it, or halfway through an undo.
    if (![after, before, last.get(path)?.before ?? before].some(isNow)) conflicts.add(path)
  }
  const named = changes.map(({ path }) => path).filter((path) => conflicts.has(path))
  if (named.length > 0)
    throw refusal(`these files have changed since:\n  ${named.join('\n  ')}\nTo overwrite them, undo with --force.`)
  const masked = changes.find(({ before }) => /\[dsh-key \w+ [0-9a-f]{8}\]/.test(before?.text ?? ''))
  if (masked) throw refusal(`${masked.path} held a key, which the log does not. Set the same key, then undo again.`)
}

function refusal(why: string): DshError {
  return new DshError('undo-conflict', `Nothing was undone, because ${why}`)
}
