import type { WriteOrder } from '../../seams/tools.ts'
import { FileWrites } from './file-writes.ts'

/** `shared` work overlaps with other shared work, a `write` with other writes (file-writes.ts), and `alone` with nothing. */
export type Lane = 'shared' | 'write' | 'alone'

interface Waiter {
  lane: Lane
  start(): void
  next?: Waiter
}

/** Starts work in the order submitted, and lets no more than a limit overlap. */
export class Scheduler {
  readonly #limit: number
  readonly #writes = new FileWrites(() => this.#startWaiting())
  #running = 0
  #lane: Lane = 'shared'
  #first: Waiter | undefined
  #last: Waiter | undefined

  constructor(limit: number) {
    this.#limit = limit
  }

  /** The lane of the work that is running. */
  get lane(): Lane {
    return this.#lane
  }

  async run<Result>(lane: Lane, work: (order?: WriteOrder) => Promise<Result>): Promise<Result> {
    if (!this.#first && this.#fits(lane)) this.#enter(lane)
    else await new Promise<void>((start) => this.#enqueue({ lane, start }))
    try {
      return await (lane === 'write' ? this.#writes.run(work) : work())
    } finally {
      this.#running--
      this.#startWaiting()
    }
  }

  #startWaiting(): void {
    for (let next = this.#first; next && this.#fits(next.lane); next = this.#first) {
      this.#first = next.next
      this.#enter(next.lane)
      next.start()
    }
  }

  #enqueue(waiter: Waiter): void {
    if (this.#first && this.#last) this.#last.next = waiter
    else this.#first = waiter
    this.#last = waiter
  }

  #fits(lane: Lane): boolean {
    if (this.#running === 0) return true
    if (lane !== this.#lane || this.#running >= this.#limit) return false
    return lane === 'shared' || (lane === 'write' && !this.#writes.preparing)
  }

  #enter(lane: Lane): void {
    this.#running++
    this.#lane = lane
    if (lane === 'write') this.#writes.preparing = true
  }
}
