import type { Stats } from 'node:fs'
import type { FileState } from '../../seams/events.ts'

/** What a scan saw at one path. It is JSON, so the journal can hold it as it is. */
export interface Entry {
  kind: 'file' | 'link' | 'folder'
  mode: number
  size: number
  inode: number
  /** Zero on a file system that does not record it. */
  bornMs: number
  mtimeMs: number
  ctimeMs: number
  /** The id of a file's content among the store's objects. */
  object?: string
  target?: string
  /** Why a file's content, or what is in a folder, is not recorded. */
  unkept?: FileState['unkept']
  /** Its times cannot vouch for its content, so the next scan reads it again. */
  recheck?: boolean
}

/** A path at which two scans saw something different. A side is missing where nothing was there. */
export interface Difference {
  path: string
  before?: Entry
  after?: Entry
}

/** Stands for a file that existed, and of which nothing else is known. */
export const unknownFile: Entry = {
  kind: 'file',
  mode: 0,
  size: 0,
  inode: 0,
  bornMs: 0,
  mtimeMs: 0,
  ctimeMs: 0,
  unkept: 'ignored',
}

/** File times come from a clock that can be this far behind `Date.now()`. */
export const clockSlackMs = 20

/** Nothing for a socket, a pipe or a device. */
export function entryOf(stat: Stats): Entry | undefined {
  if (!stat.isFile() && !stat.isDirectory() && !stat.isSymbolicLink()) return undefined
  const nonFile = stat.isDirectory() ? 'folder' : 'link'
  return {
    kind: stat.isFile() ? 'file' : nonFile,
    mode: stat.mode & 0o7777,
    size: stat.size,
    inode: stat.ino,
    bornMs: stat.birthtimeMs,
    mtimeMs: stat.mtimeMs,
    ctimeMs: stat.ctimeMs,
  }
}

export function sameStamp(a: Entry, b: Entry): boolean {
  return a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.inode === b.inode
}

/** Whether a second change could still leave the entry's times as they are. Some file systems count whole seconds. */
export function isFresh({ ctimeMs }: Entry): boolean {
  return Date.now() - ctimeMs < (ctimeMs % 1000 === 0 ? 2000 : clockSlackMs)
}

/** What stays the same when a file is renamed. An inode's number alone would not do, because numbers are reused. */
export function identityOf({ kind, inode, bornMs, mtimeMs }: Entry): string {
  return `${kind} ${inode} ${bornMs || mtimeMs}`
}

export const childPath = (folder: string, name: string): string => (folder === '' ? name : `${folder}/${name}`)

/** The workspace itself is the empty path. */
export function splitPath(path: string): [folder: string, name: string] {
  const slash = path.lastIndexOf('/')
  return [path.slice(0, Math.max(slash, 0)), path.slice(slash + 1)]
}
