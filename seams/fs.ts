import type { Mode } from './agent.ts'

export interface FileStat {
  kind: 'file' | 'folder' | 'link' | 'device'
  size: number
  /** Permission bits. */
  mode: number
  /** How many names it has, if that is known. */
  links?: number
}

export interface Search {
  pattern: string
  /** A file or a folder. */
  path: string
  ignoreCase?: boolean
  literal?: boolean
  /** Also searches what git ignores. */
  ignored?: boolean
  /** How many lines to give before and after each match. */
  context?: number
  /** Chooses among the files of a folder. */
  keep(path: string): boolean
}

export interface Match {
  path: string
  line: number
  text: string
  before?: string[]
  after?: string[]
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
  /** The files under a folder that git does not ignore, or with `ignored` all but `.git`. In no order; links are not followed. */
  list(folder: string, signal: AbortSignal, options?: { ignored?: boolean }): Promise<string[]>
  search(search: Search, signal: AbortSignal): Promise<Match[]>

  // Undo needs these to revert what commands did. A file system whose commands are not recorded may leave them out.
  readStream?(path: string): AsyncIterable<Uint8Array>
  /** Like `write`, but always with a new file, so other names of the old one keep their content. */
  replace?(path: string, content: AsyncIterable<Uint8Array>, mode?: number): Promise<void>
  /** Gives a file or folder a name that is free. */
  move?(from: string, to: string): Promise<void>
  /** Every name in a folder, ignored or not. */
  entries?(folder: string): Promise<string[]>
}

declare module '../kernel/types.ts' {
  interface Services {
    fs: FileSystem
  }
  interface Events {
    /** Whether a search must leave this file out. */
    'fs/hidden'(reader: { tool: string; mode: Mode }, path: string): true | undefined
    /** Whether a rule or a saved approval names this absolute path of the host for this tool. */
    'fs/opened'(tool: string, path: string): true | undefined
  }
}
