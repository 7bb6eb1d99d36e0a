import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

export const heartbeatMs = 250

export function storeFolder(home: string, root: string): string {
  return join(home, 'snapshots', createHash('sha256').update(root).digest('hex').slice(0, 16))
}

/**
 * A session's hold on a snapshot store: a file that lasts from a picture until the changes since are in the log.
 * One that outlives its process tells of a crash, and its time tells when the crash was.
 */
export class Claim {
  readonly #file: string
  #heartbeat: NodeJS.Timeout | undefined

  constructor(store: string, session: string) {
    this.#file = join(store, 'claims', session)
  }

  /** `note` is for whoever finds the claim after a crash. */
  hold(note = ''): void {
    mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 })
    writeFileSync(this.#file, note, { mode: 0o600 })
    this.#heartbeat ??= setInterval(() => {
      try {
        utimesSync(this.#file, new Date(), new Date())
      } catch {
        // An older time only makes undo more careful.
      }
    }, heartbeatMs).unref()
  }

  find(): { note: string; aliveAt: number } | undefined {
    const stat = statSync(this.#file, { throwIfNoEntry: false })
    return stat && { note: readFileSync(this.#file, 'utf8'), aliveAt: stat.mtimeMs }
  }

  release(): void {
    clearInterval(this.#heartbeat)
    this.#heartbeat = undefined
    rmSync(this.#file, { force: true })
  }
}

/** For a session that is deleted. Undo reads only the log, so a store that nobody claims is a cache, and goes whole. */
export function pruneStore(home: string, root: string, session: string): void {
  const store = storeFolder(home, root)
  new Claim(store, session).release()
  const claims = join(store, 'claims')
  if (!existsSync(claims) || readdirSync(claims).length === 0) rmSync(store, { recursive: true, force: true })
}
