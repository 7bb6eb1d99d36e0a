import { randomUUID } from 'node:crypto'
import { mkdirSync, readdirSync, rmdirSync } from 'node:fs'
import { join } from 'node:path'
import { nativePath } from '../../base/path-bytes.ts'
import { ifHostDies } from '../../base/watchdog.ts'
import { lstat } from '../disk.ts'
import { isAlive } from '../pid.ts'

// A mount needs an existing path. A placeholder is a folder that holds one empty folder for each command that
// relies on it, so git, search and undo see nothing, and rmdir removes it only when the last command has gone.
const marker = /^\.dsh-placeholder-(\d+)-/

export function isPlaceholder(path: string): boolean {
  const names = lstat(path)?.isDirectory() ? readdirSync(nativePath(path)) : []
  return names.length > 0 && names.every((name) => marker.test(name))
}

/** Makes sure that the paths exist until the returned function is called. */
export function hold(paths: string[]): () => void {
  if (paths.length === 0) return () => {}
  const markers = paths.map((path) => join(path, `.dsh-placeholder-${process.pid}-${randomUUID()}`))
  const cancel = ifHostDies(['rmdir', ...markers, ...paths])
  for (const path of markers) mkdirSync(nativePath(path), { recursive: true })
  return () => {
    for (const path of [...markers, ...paths]) removeIfEmpty(path)
    cancel()
  }
}

/** Removes the placeholders of processes that have died. */
export function sweep(paths: string[]): void {
  for (const path of paths.filter(isPlaceholder)) {
    for (const name of readdirSync(path)) if (!isAlive(Number(marker.exec(name)?.[1]))) removeIfEmpty(join(path, name))
    removeIfEmpty(path)
  }
}

function removeIfEmpty(path: string): void {
  try {
    rmdirSync(nativePath(path))
  } catch {
    // Another command still relies on it, or someone has put a real file there.
  }
}
