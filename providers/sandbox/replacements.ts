import { type FSWatcher, watch } from 'node:fs'
import { dirname } from 'node:path'
import { nativePath } from '../../base/path-bytes.ts'
import { lstat } from '../disk.ts'

/**
 * Linux drops a mount when a program outside the sandbox removes or replaces the file under it, as the user's
 * `git config` and most editors do. This reports such a path, which the command could then write. Call the result to stop.
 */
export function watchForReplacement(paths: string[], report: (path: string) => void): () => void {
  const identities = new Map(paths.map((path) => [path, identityOf(path)]))
  const check = (among: string[]): void => {
    const replaced = among.find((path) => identityOf(path) !== identities.get(path))
    if (replaced === undefined) return
    stop()
    report(replaced)
  }
  const watchers: FSWatcher[] = []
  const byFolder = new Map<string, string[]>()
  for (const path of paths) byFolder.set(dirname(path), [...(byFolder.get(dirname(path)) ?? []), path])
  for (const [folder, inside] of byFolder) {
    try {
      const watcher = watch(nativePath(folder), { persistent: false }, (event) => event === 'rename' && check(inside))
      watchers.push(watcher.on('error', () => {}))
    } catch {
      // The system has no watches left, so only the timer will notice.
    }
  }
  const timer = setInterval(() => check(paths), 1000).unref()
  function stop(): void {
    clearInterval(timer)
    for (const watcher of watchers) watcher.close()
  }
  return stop
}

function identityOf(path: string): number | undefined {
  try {
    return lstat(path)?.ino
  } catch {
    return undefined
  }
}
