// The files by which the processes that share a store know of each other's commands, and recovery knows of a crash.
import { createHash } from 'node:crypto'
import { readdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseJson } from '../../base/json.ts'

export const heartbeatMs = 250

export function storeFolder(home: string, root: string): string {
  return join(home, 'snapshots', createHash('sha256').update(root).digest('hex').slice(0, 16))
}

/** Where recovery starts from: the tree in the first `bytes` of a journal, which was up to date at `scannedAt`. */
export interface ClaimNote {
  journal: string
  bytes: number
  scannedAt: number
  call: number
  uncertain?: string
}

/**
 * A session's hold on a store: a file that lasts while the session may have changes that are not yet in its log.
 * One that outlives its process tells of a crash, and its time tells when the crash was.
 */
export class Claim {
  readonly #file: string

  constructor(store: string, session: string) {
    this.#file = join(store, 'claims', session)
  }

  hold(note: ClaimNote): void {
    writeFileSync(`${this.#file}.new`, JSON.stringify(note), { mode: 0o600 })
    renameSync(`${this.#file}.new`, this.#file)
  }

  beat(): void {
    touch(this.#file)
  }

  find(): { note: unknown; aliveAt: number } | undefined {
    const aliveAt = modifiedAt(this.#file)
    return aliveAt === undefined ? undefined : { note: parseJson(readFileSync(this.#file, 'utf8')), aliveAt }
  }

  release(): void {
    if (modifiedAt(this.#file) !== undefined) rmSync(this.#file, { force: true })
  }
}

export function touch(file: string, timeMs = Date.now()): void {
  try {
    utimesSync(file, timeMs / 1000, timeMs / 1000)
  } catch {
    // The store was deleted, which the next command finds out.
  }
}

export function modifiedAt(file: string): number | undefined {
  try {
    return statSync(file, { throwIfNoEntry: false })?.mtimeMs
  } catch {
    return undefined
  }
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder)
  } catch {
    return []
  }
}

/** Undo reads only the log, so a store that nobody claims is a cache. A process that used it builds another. */
export function removeUnclaimed(store: string): void {
  if (namesIn(join(store, 'claims')).length > 0 || modifiedAt(store) === undefined) return
  // Renamed first, so that nobody works with half a store.
  const removed = `${store}.removed-${Date.now()}`
  renameSync(store, removed)
  rmSync(removed, { recursive: true, force: true })
}

/** For a session that is deleted. */
export function pruneStore(home: string, root: string, session: string): void {
  const store = storeFolder(home, root)
  new Claim(store, session).release()
  rmSync(join(store, 'claims', `${session}.new`), { force: true })
  removeUnclaimed(store)
}
