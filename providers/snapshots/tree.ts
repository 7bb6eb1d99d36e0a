import { readlinkSync, type Stats } from 'node:fs'
import { setImmediate } from 'node:timers/promises'
import { nativePath, pathFromBytes } from '../../base/path-bytes.ts'
import { codeOf, messageOf } from '../../kernel/index.ts'
import { lstat } from '../disk.ts'
import { childPath, type Difference, type Entry, entryOf, isFresh, sameStamp, splitPath } from './entry.ts'
import type { Git } from './git.ts'
import type { Objects } from './objects.ts'
import { readContent, readNames } from './read.ts'
import { isForced, isHeld, matches, type Rules, rulesAbove, rulesIn } from './rules.ts'
import { Watcher } from './watcher.ts'

export const maxFileBytes = 20 * 2 ** 20
/** Up to this many entries, scanning them all takes a few milliseconds, and needs no watcher. */
const scanAllUpTo = 1000
const entriesPerTurn = 500
/** While a command runs, the sandbox holds some missing paths with folders of this name. */
const placeholderPrefix = '.dsh-placeholder-'

interface Folder {
  entries: Map<string, Entry>
  rules: Rules
}

export interface TreeOptions {
  root: string
  /** dsh's own folder, which may be inside the workspace. */
  home: string
  objects: Objects
  git: Git
  signal: AbortSignal
}

/** The workspace as it was last seen, with the content of each file kept among the objects. Paths are relative to it. */
export class Tree {
  /** The files whose content could not be stored, each with the reason. Every scan tries them again. */
  readonly failures = new Map<string, string>()
  readonly #options: TreeOptions
  readonly #folders = new Map<string, Folder>()
  /** Files with several names. A write through one name raises no event for the others. */
  readonly #hardLinked = new Set<string>()
  #watcher: Watcher | undefined
  #rootInode: number | undefined
  #hints: ReadonlyMap<string, Entry> | undefined
  #differences: Difference[] = []
  #visits = 0

  constructor(options: TreeOptions, entries: Iterable<[path: string, entry: Entry]> = []) {
    this.#options = options
    for (const [path, entry] of entries) {
      const [folder, name] = splitPath(path)
      this.#folder(folder).entries.set(name, entry)
    }
  }

  *entries(): Iterable<[path: string, entry: Entry]> {
    for (const [folder, { entries }] of this.#folders) {
      for (const [name, entry] of entries) yield [childPath(folder, name), entry]
    }
  }

  /** The outermost ignored folder that is this path or holds it. */
  ignoredFolderOf(path: string): string | undefined {
    let folder = ''
    for (const name of path.split('/')) {
      const entry = this.#folders.get(folder)?.entries.get(name)
      if (entry?.kind !== 'folder') return undefined
      folder = childPath(folder, name)
      if (entry.unkept === 'ignored') return folder
    }
    return undefined
  }

  /** Catches up with the disk. A file that still has the stamp of its entry in `hints` is not read again. */
  async refresh(hints?: ReadonlyMap<string, Entry>): Promise<Difference[]> {
    this.#hints = hints
    const touched = await this.#watcher?.take()
    const linkedBefore = new Set(this.#hardLinked)
    const isWatched = touched !== undefined && lstat(this.#options.root)?.ino === this.#rootInode
    if (isWatched) await this.#visitTouched([...touched, ...linkedBefore, ...this.failures.keys()])
    // Only a scan finds the other names of a file that has just got a second one.
    if (!isWatched || [...this.#hardLinked].some((path) => !linkedBefore.has(path))) await this.#scanAll()
    this.#hints = undefined
    return this.#differences.splice(0)
  }

  close(): void {
    this.#watcher?.close()
    this.#watcher = undefined
  }

  async #scanAll(): Promise<void> {
    const { root } = this.#options
    const isLarge = (): boolean =>
      [...this.#folders.values()].reduce((sum, it) => sum + it.entries.size, 0) > scanAllUpTo
    if (this.#folders.size === 0 || isLarge()) this.#watcher ??= new Watcher(root)
    this.#rootInode = lstat(root)?.ino
    if (this.#rootInode === undefined) this.#forgetBelow('')
    else await this.#scanFolder('', this.#list(''), rulesAbove(root))
    if (!isLarge()) this.close()
  }

  async #visitTouched(paths: string[]): Promise<void> {
    const changesRules = (path: string): boolean => /(^|\/)\.git(ignore)?$/.test(path)
    const targets = new Set(paths.map((path) => (changesRules(path) ? splitPath(path)[0] : path)))
    if (targets.has('')) return this.#scanAll()
    // A visit to a folder covers all that is in it.
    const isCovered = (folder: string): boolean =>
      folder !== '' && (targets.has(folder) || isCovered(splitPath(folder)[0]))
    for (const path of targets) {
      const [parent, name] = splitPath(path)
      const folder = this.#folders.get(parent)
      if (folder && !isCovered(parent)) await this.#visit(folder, name, path)
    }
  }

  #list(path: string): string[] {
    this.#watcher?.add(path)
    return readNames(this.#absolute(path))
  }

  async #scanFolder(path: string, names: string[], outer: Rules): Promise<void> {
    const folder = this.#folder(path)
    const hasRules = names.includes('.git') || names.includes('.gitignore')
    folder.rules = hasRules ? rulesIn(this.#absolute(path), outer) : outer
    const { repository } = folder.rules
    // Packs are taken once. Later ones would mostly hold the same content again.
    const isNew = folder.entries.size === 0 && (path === '' || repository !== outer.repository)
    if (repository && isNew) await this.#options.objects.packs.borrow(`${repository.objects}/pack`)
    for (const name of new Set([...folder.entries.keys(), ...names])) {
      await this.#visit(folder, name, childPath(path, name))
    }
  }

  async #visit(folder: Folder, name: string, path: string): Promise<void> {
    if (++this.#visits % entriesPerTurn === 0) await setImmediate(undefined, { signal: this.#options.signal })
    const absolute = this.#absolute(path)
    if (absolute === this.#options.home || name.startsWith(placeholderPrefix)) return
    let stat: Stats | undefined
    try {
      stat = lstat(absolute)
    } catch {
      // Its folder is closed to this user, so what was last seen stands.
      return
    }
    const before = folder.entries.get(name)
    const after = stat && entryOf(stat)
    if (!stat || !after) return this.#set(folder, name, path, undefined)
    // What is recorded stays recorded, so that a command cannot hide its change by adding a rule.
    const wasRecorded = before !== undefined && before.unkept !== 'ignored'
    const isRuledOut = !wasRecorded && matches(folder.rules, absolute, after.kind === 'folder')
    if (name === '.git' || (isRuledOut && !(await isForced(folder.rules, absolute, this.#options.git)))) {
      if (!before && after.kind === 'folder' && isHeld(absolute)) return
      after.unkept = 'ignored'
    } else if (after.kind === 'folder') {
      return this.#visitFolder(folder, name, path, after)
    } else {
      if (stat.nlink > 1) this.#hardLinked.add(path)
      else this.#hardLinked.delete(path)
      if (!this.#addContent(path, after, before ?? this.#hints?.get(path), folder.rules)) {
        return this.#set(folder, name, path, undefined)
      }
    }
    this.#set(folder, name, path, after)
  }

  async #visitFolder(parent: Folder, name: string, path: string, entry: Entry): Promise<void> {
    let names: string[]
    try {
      names = this.#list(path)
    } catch (error) {
      if (isGone(error)) return this.#set(parent, name, path, undefined)
      if (!this.#folders.has(path)) entry.unkept = 'unreadable'
      return this.#set(parent, name, path, entry)
    }
    const isOnlyHeld = names.length > 0 && names.every((child) => child.startsWith(placeholderPrefix))
    if (isOnlyHeld && !parent.entries.has(name)) return
    this.#set(parent, name, path, entry)
    await this.#scanFolder(path, names, parent.rules)
  }

  /** Completes the entry of a file or a link. False if it has just gone. */
  #addContent(path: string, entry: Entry, known: Entry | undefined, rules: Rules): boolean {
    if (known?.object && !known.recheck && sameStamp(known, entry)) {
      entry.object = known.object
      return true
    }
    this.failures.delete(path)
    const absolute = this.#absolute(path)
    try {
      if (isFresh(entry)) entry.recheck = true
      if (entry.kind === 'link') entry.target = pathFromBytes(readlinkSync(nativePath(absolute), 'buffer'))
      else if (entry.size > maxFileBytes) entry.unkept = 'too-large'
      else entry.object = this.#options.objects.keep(readContent(absolute, entry.size), rules.repository?.objects)
    } catch (error) {
      const isAboutFile = (error as NodeJS.ErrnoException).path?.startsWith(`${this.#options.home}/`) === false
      if (isAboutFile && isGone(error)) return false
      if (!isAboutFile || codeOf(error) !== 'EACCES') this.failures.set(path, messageOf(error))
      entry.unkept = 'unreadable'
    }
    return true
  }

  #set(folder: Folder, name: string, path: string, after: Entry | undefined): void {
    const before = folder.entries.get(name)
    if (before?.kind === 'folder' && (after?.kind !== 'folder' || after.unkept)) this.#forgetBelow(path)
    if (after) folder.entries.set(name, after)
    else {
      folder.entries.delete(name)
      this.failures.delete(path)
      this.#hardLinked.delete(path)
    }
    if (before && after ? !isSame(before, after) : before !== after) this.#differences.push({ path, before, after })
  }

  #forgetBelow(path: string): void {
    const folder = this.#folder(path)
    for (const name of folder.entries.keys()) this.#set(folder, name, childPath(path, name), undefined)
    this.#folders.delete(path)
    this.#watcher?.remove(path)
  }

  #folder(path: string): Folder {
    const folder = this.#folders.get(path) ?? { entries: new Map(), rules: { files: [] } }
    this.#folders.set(path, folder)
    return folder
  }

  #absolute(path: string): string {
    return path === '' ? this.#options.root : `${this.#options.root}/${path}`
  }
}

const isGone = (error: unknown): boolean => codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR'

function isSame(a: Entry, b: Entry): boolean {
  if (a.kind !== b.kind || a.mode !== b.mode || a.unkept !== b.unkept) return false
  // A folder's times follow what is in it, which has entries of its own.
  if (a.kind === 'folder') return a.inode === b.inode && a.bornMs === b.bornMs
  return sameStamp(a, b) && a.object === b.object && a.target === b.target
}
