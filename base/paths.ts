import { homedir } from 'node:os'
import { posix } from 'node:path'
import type { Context } from '../kernel/index.ts'
import type { Mode } from '../seams/agent.ts'

/** Whether any listener hides the file. Each one is asked, so that a `false` from one cannot silence the next. */
export function isHidden(ctx: Context, reader: { tool: string; mode: Mode }, path: string): boolean {
  return ctx.listeners('fs/hidden').some(({ call }) => call(reader, path))
}

export function isInside(folder: string, path: string): boolean {
  return (
    path.startsWith(folder) && (path.length === folder.length || path[folder.length] === '/' || folder.endsWith('/'))
  )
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
