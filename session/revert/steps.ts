import { posix } from 'node:path'
import type { FileState } from '../../seams/events.ts'
import type { RevertStep } from '../../seams/undo.ts'
import type { Entry, PlannedTree } from './tree.ts'

/** A step whose contents are not yet kept. `owner` is the session whose blobs `after` refers to. */
export type PlannedStep =
  | Exclude<RevertStep, { kind: 'file' }>
  | { kind: 'file'; path: string; now: Entry | null; after: FileState | null; owner?: string; inPlace?: boolean }

const ownerRights = 0o700
const usualFolderMode = 0o755

/** Writes down steps, and makes each in the planned tree. A read-only folder is opened first, and closed at the end. */
export class StepList {
  readonly #steps: PlannedStep[] = []
  readonly #tree: PlannedTree
  readonly #finalModes = new Map<Entry, number>()

  constructor(tree: PlannedTree) {
    this.#tree = tree
  }

  /** What stands where this path needs a folder. */
  async obstacleAbove(path: string): Promise<Entry | undefined> {
    const above = posix.dirname(path)
    const entry = await this.#tree.find(above)
    if (!entry) return this.obstacleAbove(above)
    return entry.kind === 'folder' ? undefined : entry
  }

  /** The folder at a path, which is created if need be. Nothing else may be in its way. */
  async folder(path: string): Promise<Entry> {
    const found = await this.#tree.find(path)
    if (found) return found
    const parent = this.#open(await this.folder(posix.dirname(path)))
    this.#steps.push({ kind: 'folder', path, before: null, after: usualFolderMode })
    return this.#tree.attach(parent, posix.basename(path), { kind: 'folder', mode: usualFolderMode, size: 0 })
  }

  setFolderMode(folder: Entry, mode: number): void {
    this.#finalModes.set(folder, mode)
  }

  async write(path: string, after: FileState, from: { owner?: string; inPlace?: boolean }): Promise<void> {
    const now = await this.#tree.find(path)
    const parent = this.#open(await this.folder(posix.dirname(path)))
    this.#steps.push({ kind: 'file', path, now, after, ...from })
    const kind = after.link === undefined ? 'file' : 'link'
    this.#tree.attach(parent, posix.basename(path), { kind, mode: after.mode ?? 0o644, size: 0, state: after })
  }

  /** Removes a file, a link or an empty folder. */
  remove(entry: Entry): void {
    const path = this.#tree.pathOf(entry)
    if (entry.parent) this.#open(entry.parent)
    if (entry.kind === 'folder') this.#steps.push({ kind: 'folder', path, before: entry.mode, after: null })
    else this.#steps.push({ kind: 'file', path, now: entry, after: null })
    this.#finalModes.delete(entry)
    this.#tree.detach(entry)
  }

  async move(entry: Entry, to: string): Promise<void> {
    const parent = this.#open(await this.folder(posix.dirname(to)))
    if (entry.parent) this.#open(entry.parent)
    if (entry.kind === 'folder') this.#open(entry)
    this.#steps.push({ kind: 'move', from: this.#tree.pathOf(entry), to })
    this.#tree.detach(entry)
    this.#tree.attach(parent, posix.basename(to), entry)
  }

  /** All the steps. The last give folders their modes, innermost first. */
  finish(): PlannedStep[] {
    const folders = [...this.#finalModes].map(([folder, mode]) => ({ folder, mode, path: this.#tree.pathOf(folder) }))
    for (const { folder, mode } of folders.sort((a, b) => b.path.length - a.path.length)) this.#chmod(folder, mode)
    return this.#steps
  }

  #open(folder: Entry): Entry {
    if ((folder.mode & ownerRights) === ownerRights) return folder
    if (!this.#finalModes.has(folder)) this.#finalModes.set(folder, folder.mode)
    this.#chmod(folder, folder.mode | ownerRights)
    return folder
  }

  #chmod(folder: Entry, mode: number): void {
    if (folder.mode === mode) return
    this.#steps.push({ kind: 'folder', path: this.#tree.pathOf(folder), before: folder.mode, after: mode })
    folder.mode = mode
  }
}
