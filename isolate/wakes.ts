import type { CallResult } from '../seams/code-runtime.ts'
import { Timers } from './timers.ts'

/** Decides which settled calls and timers a program sees next: as recorded while there is a past, then as they come. */
export class Wakes {
  readonly #past: readonly number[][]
  readonly #onSettled: () => void
  readonly #timers: Timers
  /** What the program still waits for: a call's result, undefined until it has one, or null for a timer. */
  readonly #open = new Map<number, CallResult | null | undefined>()
  readonly #unstartedTimers = new Map<number, number>()
  #settled: number[] = []
  #replayed = 0
  #unsettledCalls = 0
  #batching: NodeJS.Immediate | undefined

  /** `onSettled` is called when `next` may have something new to give. */
  constructor(past: readonly number[][], onSettled: () => void) {
    this.#past = past
    this.#onSettled = onSettled
    this.#timers = new Timers(onSettled)
  }

  get replaying(): boolean {
    return this.#replayed < this.#past.length
  }

  /** A number in the next recorded wake that the program is not waiting for. */
  get stray(): number | undefined {
    return this.#past[this.#replayed]?.find((n) => !this.#open.has(n))
  }

  get unsettledCalls(): number {
    return this.#unsettledCalls
  }

  addCall(n: number): void {
    this.#open.set(n, undefined)
    this.#unsettledCalls++
  }

  addTimer(n: number, delayMs: number): void {
    this.#open.set(n, null)
    this.#unstartedTimers.set(n, delayMs)
  }

  clearTimer(n: number): void {
    if (this.#open.get(n) === null) this.#close(n)
  }

  settle(n: number, result: CallResult): void {
    this.#open.set(n, result)
    this.#collectTimers()
    this.#settled.push(n)
    if (--this.#unsettledCalls === 0) {
      this.#onSettled()
      return
    }
    // Calls that settle in the same turn of the event loop share a wake.
    this.#batching ??= setImmediate(() => {
      this.#batching = undefined
      this.#onSettled()
    })
  }

  /** The next wake, if there is one yet. Call it only while the program is paused. */
  next(): { n: number; result: CallResult | null }[] | undefined {
    return (this.replaying ? this.#nextRecorded() : this.#nextLive())?.map((n) => ({ n, result: this.#close(n) }))
  }

  stopTimers(): void {
    this.#timers.disarm()
  }

  #nextRecorded(): number[] | undefined {
    const wake = this.#past[this.#replayed] as number[]
    if (wake.some((n) => this.#open.get(n) === undefined)) return undefined
    this.#replayed++
    return wake
  }

  #nextLive(): number[] | undefined {
    this.#timers.start(this.#unstartedTimers)
    this.#unstartedTimers.clear()
    this.#collectTimers()
    const wake = this.#settled.filter((n) => this.#open.has(n))
    this.#settled = []
    if (wake.length > 0) return wake
    this.#timers.arm()
    return undefined
  }

  #collectTimers(): void {
    for (const n of this.#timers.takeDue()) this.#settled.push(n)
  }

  #close(n: number): CallResult | null {
    const result = this.#open.get(n) ?? null
    this.#open.delete(n)
    this.#unstartedTimers.delete(n)
    return result
  }
}
