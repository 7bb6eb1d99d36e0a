import { type Stats, statSync } from 'node:fs'
import { nativePath } from './path-bytes.ts'

/** Nothing for a path that leads nowhere: missing, under a file, a loop of links, or closed to this user. */
export function statIfReachable(path: string): Stats | undefined {
  try {
    return statSync(nativePath(path), { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

export function isFolder(path: string): boolean {
  return statIfReachable(path)?.isDirectory() ?? false
}
