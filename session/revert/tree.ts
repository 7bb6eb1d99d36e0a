import { posix } from 'node:path'
import { absolutePath, displayPath } from '../../base/paths.ts'
import type { FileState } from '../../seams/events.ts'
import type { FileStat, FileSystem } from '../../seams/fs.ts'
import { hashOfFile, hashOfState, isSameContent } from './content.ts'

/** A file, link or folder. One that is on disk has a `source`, and a file that is only planned has a `state`. */
export interface Entry extends FileStat {
  name: string
  parent?: Entry
  source?: string
  state?: FileState
  hash?: string
  /** The names that have been looked up or planned. Null means that nothing is there. */
  children?: Map<string, Entry | null>
}

/** The disk as it will be after the steps planned so far. It reads what it is asked about, and follows no link. */
export class PlannedTree {
  readonly #fs: FileSystem
  readonly #top: Entry = { kind: 'folder', name: '', mode: 0o755, size: 0, source: '/' }

  constructor(fs: FileSystem) {
    this.#fs = fs
  }

  async find(path: string): Promise<Entry | null> {
    let entry: Entry | null = this.#top
    for (const name of absolutePath(this.#fs.root, path).split('/').filter(Boolean)) {
      entry = entry?.kind === 'folder' ? await this.#child(entry, name) : null
    }
    return entry
  }

  pathOf(entry: Entry): string {
    const absolute = ({ parent, name }: Entry): string => (parent ? posix.join(absolute(parent), name) : '/')
    return displayPath(this.#fs.root, absolute(entry))
  }

  attach(parent: Entry, name: string, entry: Omit<Entry, 'name'>): Entry {
    const attached = Object.assign(entry, { parent, name })
    parent.children ??= new Map()
    parent.children.set(name, attached)
    return attached
  }

  detach(entry: Entry): void {
    entry.parent?.children?.set(entry.name, null)
    entry.parent = undefined
  }

  /** Something that a folder holds, or nothing if it is empty. */
  async anyChild(folder: Entry): Promise<Entry | undefined> {
    for (const name of [...(folder.children?.keys() ?? []), ...(await this.#namesIn(folder))]) {
      const child = await this.#child(folder, name)
      if (child) return child
    }
    return undefined
  }

  /** Whether an entry has this content and, if the state gives one, this mode. */
  async matches(entry: Entry | null, state: FileState | null): Promise<boolean> {
    if (!entry || !state) return !entry && !state
    if (state.link !== undefined) return entry.kind === 'link' && state.link === (await this.#targetOf(entry))
    if (entry.kind !== 'file' || state.unkept || (state.mode ?? entry.mode) !== entry.mode) return false
    if (!entry.source) return isSameContent(entry.state ?? null, state)
    return (await this.hashOf(entry)) === hashOfState(state)
  }

  /** The hash of a file that is on disk. Throws if it cannot be read. */
  async hashOf(entry: Entry): Promise<string | undefined> {
    if (entry.kind === 'file' && entry.source) entry.hash ??= await hashOfFile(this.#fs, entry.source)
    return entry.hash
  }

  async #targetOf({ source, state }: Entry): Promise<string | undefined> {
    return source ? this.#fs.readLink(source) : state?.link
  }

  async #namesIn({ source }: Entry): Promise<string[]> {
    if (!source) return []
    if (this.#fs.entries) return this.#fs.entries(source)
    // Without a listing the folder passes for empty. That is safe, since `remove` leaves one that is not.
    return []
  }

  async #child(folder: Entry, name: string): Promise<Entry | null> {
    const known = folder.children?.get(name)
    if (known !== undefined || !folder.source) return known ?? null
    const source = posix.join(folder.source, name)
    const stat = await this.#fs.stat(source)
    return stat ? this.attach(folder, name, { ...stat, source }) : null
  }
}
