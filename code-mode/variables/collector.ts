import type { ProgramRecord } from '../../seams/records.ts'
import type { Collect, Collected } from '../../seams/variables.ts'

/** How long a program that was cut off may go on, once it has got as far as it is known to have got. */
const GRACE_MS = 300
/** And for each object, so that it has the time to give them all once more. */
const GRACE_PER_OBJECT_MS = 0.05

/**
 * Receives the variables from a replay. A program that ended by itself gives them once, at its end. One that was cut off
 * may be in an endless loop by then, so it gives them at each point that may be its last, and is then stopped.
 */
export class Collector {
  readonly request: Collect
  readonly stopped = new AbortController()
  latest: Collected | undefined
  /** The variables that the log says got a value, and that the replay has yet to reach. */
  readonly #awaited: Set<string>
  #timer: NodeJS.Timeout | undefined

  constructor(request: Collect, { start, end }: ProgramRecord) {
    this.request = request
    this.#awaited = new Set(end ? start?.declares?.filter((name) => !end.unset?.includes(name)) : [])
  }

  reached(names: string[]): void {
    for (const name of names) this.#awaited.delete(name)
    this.#stopSoonIfDone()
  }

  collected(collected: Collected): void {
    this.latest = collected
    this.#stopSoonIfDone()
  }

  #stopSoonIfDone(): void {
    if (!this.request.cutOff || !this.latest || this.#awaited.size > 0) return
    clearTimeout(this.#timer)
    const graceMs = GRACE_MS + GRACE_PER_OBJECT_MS * this.latest.snapshot.objects.length
    this.#timer = setTimeout(() => this.stopped.abort(), graceMs).unref()
  }
}
