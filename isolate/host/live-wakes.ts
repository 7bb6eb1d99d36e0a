import { Timers } from './timers.ts'

/** Groups calls and timers into wakes, in the order in which they really settle. */
export class LiveWakes {
  readonly #onSettled: () => void
  readonly #timers: Timers
  /** Delays by timer number. Timers start only at a live pause, so a replay never waits for one. */
  readonly #unstartedTimers = new Map<number, number>()
  #settled: number[] = []
  #batching: NodeJS.Immediate | undefined

  /** `onSettled` is called when `take` may have something new to give. */
  constructor(onSettled: () => void) {
    this.#onSettled = onSettled
    this.#timers = new Timers(onSettled)
  }

  addTimer(n: number, delayMs: number): void {
    this.#unstartedTimers.set(n, delayMs)
  }

  /** Makes sure that a timer which was cleared or replayed is not started later. */
  forgetTimer(n: number): void {
    this.#unstartedTimers.delete(n)
  }

  /** Notes that a call has settled. If it was the last in flight, there is no reason to wait for others. */
  settle(n: number, isLast: boolean): void {
    this.#collectDueTimers()
    this.#settled.push(n)
    if (isLast) {
      this.#onSettled()
      return
    }
    // Calls that settle in the same turn of the event loop share a wake.
    this.#batching ??= setImmediate(() => {
      this.#batching = undefined
      this.#onSettled()
    })
  }

  /** The awaited calls and timers that have settled since the last wake. If there are none, arms the next timer. */
  take(awaited: ReadonlyMap<number, unknown>): number[] | undefined {
    this.#timers.start(this.#unstartedTimers)
    this.#unstartedTimers.clear()
    this.#collectDueTimers()
    const wake = this.#settled.filter((n) => awaited.has(n))
    this.#settled = []
    if (wake.length > 0) return wake
    this.#timers.arm()
    return undefined
  }

  stopTimers(): void {
    this.#timers.disarm()
  }

  #collectDueTimers(): void {
    for (const n of this.#timers.takeDue()) this.#settled.push(n)
  }
}
