// Tells a scan where to look, so that a command costs what it changed.
//
// Only Linux is watched. There the kernel queues an event before the call that caused it returns, so one turn of the
// event loop delivers all that a finished command did. The queue can overflow, and Node does not say so. But a full
// queue arrives as one burst of events, so a burst of even a quarter of that size is taken as an overflow.
import { type FSWatcher, readFileSync, watch } from 'node:fs'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { nativePath, pathFromBytes } from '../../base/path-bytes.ts'
import { codeOf } from '../../kernel/index.ts'
import { childPath } from './entry.ts'

const maxPaths = 100_000

/** All watchers of a process share one queue, so they share these counts. */
const queue = { burst: 0, overflows: 0, capacity: 0 }

export class Watcher {
  readonly #root: string
  readonly #folders = new Map<string, FSWatcher>()
  #touched = new Set<string>()
  #overflowsSeen = queue.overflows
  #missedEvents = false
  #broken = process.platform !== 'linux'

  constructor(root: string) {
    this.#root = root
  }

  /** Call it before listing the folder, so that no change falls between the two. */
  add(folder: string): void {
    if (this.#broken) return
    try {
      queue.capacity ||= Number(readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'))
      const options = { persistent: false, encoding: 'buffer' } as const
      const added = watch(nativePath(`${this.#root}/${folder}`), options, (_, name) => this.#note(folder, name))
      added.on('error', () => this.close())
      this.remove(folder)
      this.#folders.set(folder, added)
    } catch (error) {
      // The parent's watch tells when such a folder comes back. Any other failure, such as the limit on watches, is final.
      if (!['ENOENT', 'ENOTDIR', 'EACCES'].includes(codeOf(error) ?? '')) this.close()
    }
  }

  remove(folder: string): void {
    this.#folders.get(folder)?.close()
    this.#folders.delete(folder)
  }

  /** The paths that were touched since the last call, or nothing if some may be missing. */
  async take(): Promise<Set<string> | undefined> {
    // The first turn may be past its polling for events already.
    await nextTurn()
    await nextTurn()
    const complete = !this.#broken && !this.#missedEvents && this.#overflowsSeen === queue.overflows
    const touched = this.#touched
    this.#touched = new Set()
    this.#overflowsSeen = queue.overflows
    this.#missedEvents = false
    return complete ? touched : undefined
  }

  close(): void {
    this.#broken = true
    for (const folder of this.#folders.keys()) this.remove(folder)
  }

  #note(folder: string, name: Buffer | null): void {
    if (queue.burst++ === 0) setImmediate(() => Object.assign(queue, { burst: 0 }))
    if (queue.burst > queue.capacity / 4) queue.overflows++
    if (name && this.#touched.size < maxPaths) this.#touched.add(childPath(folder, pathFromBytes(name)))
    else this.#missedEvents = true
  }
}
