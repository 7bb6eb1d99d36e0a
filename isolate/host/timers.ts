interface Timer {
  n: number
  dueMs: number
}

/** A program's timers, by due time and then by creation. Node orders its own only among those of equal delay. */
export class Timers {
  readonly #onDue: () => void
  /** The next to fire is last. */
  #queue: Timer[] = []
  #alarm: NodeJS.Timeout | undefined

  constructor(onDue: () => void) {
    this.#onDue = onDue
  }

  /** Starts timers together, so that their order depends only on their delays. */
  start(delaysMs: ReadonlyMap<number, number>): void {
    if (delaysMs.size === 0) return
    const nowMs = performance.now()
    for (const [n, delayMs] of delaysMs) this.#queue.push({ n, dueMs: nowMs + delayMs })
    this.#queue.sort((a, b) => b.dueMs - a.dueMs || b.n - a.n)
  }

  takeDue(): number[] {
    const due: number[] = []
    const nowMs = performance.now()
    while ((this.#queue.at(-1)?.dueMs ?? Number.POSITIVE_INFINITY) <= nowMs) due.push((this.#queue.pop() as Timer).n)
    return due
  }

  /** Calls `onDue` when the next timer is due, or a little before. */
  arm(): void {
    this.disarm()
    const next = this.#queue.at(-1)
    if (next) this.#alarm = setTimeout(this.#onDue, Math.max(0, Math.ceil(next.dueMs - performance.now())))
  }

  disarm(): void {
    clearTimeout(this.#alarm)
  }
}
