import { homedir } from 'node:os'
import { posix } from 'node:path'
import type { Context } from '../kernel/index.ts'
import type { Mode } from './agent.ts'

export interface FileStat {
  kind: 'file' | 'folder' | 'link' | 'device'
  size: number
  /** Permission bits. */
  mode: number
}

export interface Search {
  pattern: string
  /** A file or a folder. */
  path: string
  ignoreCase?: boolean
  literal?: boolean
  /** Chooses among the files of a folder. */
  keep(path: string): boolean
}

export interface Match {
  path: string
  line: number
  text: string
}

/** Paths are absolute, in and out. Only `realPath` follows a link at the end of one. */
export interface FileSystem {
  /** The real path of the workspace. */
  readonly root: string
  /** What `~` stands for. */
  readonly home: string
  /** Resolves every link, dangling ones too. The path may be relative to the root, and need not exist. */
  realPath(path: string): Promise<string>
  stat(path: string): Promise<FileStat | undefined>
  read(path: string): Promise<Buffer>
  readLink(path: string): Promise<string>
  /** Atomic. Creates missing folders. Without `mode`, a file that exists keeps its own. */
  write(path: string, bytes: Uint8Array, mode?: number): Promise<void>
  link(path: string, target: string): Promise<void>
  /** Creates a folder, or sets the mode of one that exists. Leaves a file or a link that is in the way. */
  makeFolder(path: string, mode: number): Promise<void>
  /** Removes a file, a link or an empty folder. Leaves a folder that holds anything. */
  remove(path: string): Promise<void>
  /** The files under a folder that git does not ignore, in no order. Links are not followed. */
  list(folder: string, signal: AbortSignal): Promise<string[]>
  search(search: Search, signal: AbortSignal): Promise<Match[]>
}

declare module '../kernel/types.ts' {
  interface Services {
    fs: FileSystem
  }
  interface Events {
    /** Whether a search must leave this file out. */
    'fs/hidden'(reader: { tool: string; mode: Mode }, path: string): true | undefined
  }
}

/** Whether any listener hides the file. Each one is asked, so that a `false` from one cannot silence the next. */
export function isHidden(ctx: Context, reader: { tool: string; mode: Mode }, path: string): boolean {
  return ctx.listeners('fs/hidden').some(({ call }) => call(reader, path))
}

export function isInside(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`)
}

/** A path as tools and the log give it: relative if it is in the workspace. */
export function displayPath(root: string, path: string): string {
  return isInside(root, path) ? path.slice(root.length).replace(/^\//, '') || '.' : path
}

export function absolutePath(root: string, path: string): string {
  return posix.resolve(root, path)
}

/** `home` is this machine's, unless given. */
export function expandHome(path: string, home?: string): string {
  return path.replace(/^~(?=\/|$)/, () => home ?? homedir())
}
