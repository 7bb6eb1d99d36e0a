// A program numbers its calls and timers in the order in which it makes them, and pauses when it can only wait. A wake
// is the list of numbers that the host then settles at once. The order of wakes decides what a program does, so it is
// logged. In `Promise.race([a(), b()])`, the wakes [1], [0] mean that b won, and a replay gives them in that order.
import type { CallResult, Past } from '../../seams/code-runtime.ts'
import { LiveWakes } from './live-wakes.ts'
import { type Awaited, encodeSettled, Prefetcher } from './prefetch.ts'

/** Stands for a result that the guest already has. */
const alreadySent: CallResult = { ok: true, json: 'null' }

export function diverged(detail: string): Error {
  return new Error(`The program diverged from its log: ${detail}.`)
}

/** Decides which settled calls and timers a program sees next: first the recorded wakes, if any, then live ones. */
export class Wakes {
  readonly #recorded: readonly number[][]
  readonly #live: LiveWakes
  readonly #prefetcher: Prefetcher
  /** The calls and timers that the program still waits for, by number. */
  readonly #awaited = new Map<number, Awaited>()
  /** How many recorded wakes the guest has been sent. */
  #sent = 0
  /** How many of those the guest is known to have reached. */
  #replayed = 0
  #unsettledCalls = 0

  /** `onSettled` is called when `next` may have something new to give. */
  constructor(past: Past | undefined, onSettled: () => void) {
    this.#recorded = past?.wakes ?? []
    this.#live = new LiveWakes(onSettled)
    this.#prefetcher = new Prefetcher(this.#recorded, (n) =>
      this.#awaited.has(n) ? this.#awaited.get(n) : past?.calls?.prefetchResult(n),
    )
  }

  get replaying(): boolean {
    return this.#replayed < this.#recorded.length
  }

  get unsettledCalls(): number {
    return this.#unsettledCalls
  }

  /** Throws if the next recorded wake has a number that the program is not waiting for. */
  assertAwaited(): void {
    const stray = this.#recorded[this.#replayed]?.find((n) => !this.#awaited.has(n))
    if (stray !== undefined) throw diverged(`it is not waiting for call or timer ${stray}`)
  }

  /** During replay the guest may already hold this call's result. If so, marks the call as settled and gives true. */
  addIfPrefetched(n: number): boolean {
    if (!this.#prefetcher.calls.has(n)) return false
    this.#awaited.set(n, alreadySent)
    return true
  }

  addCall(n: number): void {
    this.#awaited.set(n, undefined)
    this.#unsettledCalls++
  }

  addTimer(n: number, delayMs: number): void {
    this.#awaited.set(n, null)
    this.#live.addTimer(n, delayMs)
  }

  clearTimer(n: number): void {
    if (this.#isTimer(n)) this.#remove(n)
  }

  stopTimers(): void {
    this.#live.stopTimers()
  }

  settle(n: number, result: CallResult): void {
    this.#awaited.set(n, result)
    this.#unsettledCalls--
    this.#live.settle(n, this.#unsettledCalls === 0)
  }

  /**
   * The next wakes as a message, if there is one yet. Call it only while the program is paused. A live wake is given
   * to `logWake` first.
   */
  next(logWake: (settled: number[]) => void): string | undefined {
    if (this.#replayed < this.#sent) throw new Error('The runner skipped a wake.')
    if (this.replaying) return this.#nextRecorded()
    const wake = this.#live.take(this.#awaited)
    if (!wake) return undefined
    logWake(wake)
    return `[${this.#deliver(wake)}]`
  }

  /** Encodes the next batch of recorded wakes. This is best done while the guest is busy with the last batch. */
  prepare(): void {
    this.#prefetcher.prepare(this.#sent)
  }

  /** The prepared batch as a message, even if it is empty. */
  takeBatch(): string {
    return `[${this.#takePrepared()}]`
  }

  /** Notes that the guest has gone on to the next prefetched wake, and throws if that wake does not fit the program. */
  markReplayed(): void {
    if (this.#replayed >= this.#sent) throw new Error('The runner replayed a wake that it was not sent.')
    this.assertAwaited()
    for (const n of this.#recorded[this.#replayed++] as number[]) {
      const wasTimer = !this.#prefetcher.calls.delete(n)
      if (wasTimer !== this.#isTimer(n)) throw diverged(`${n} was a ${wasTimer ? 'timer' : 'call'}`)
      this.#remove(n)
    }
  }

  /** The next recorded wake, followed by as many more as can be prefetched. */
  #nextRecorded(): string | undefined {
    if (this.#prefetcher.hasBatch) {
      const batch = this.takeBatch()
      // The guest is paused, so it takes the first wake of the batch at once and does not report that one.
      this.markReplayed()
      return batch
    }
    const wake = this.#recorded[this.#replayed] as number[]
    if (wake.some((n) => this.#awaited.get(n) === undefined)) return undefined
    this.#replayed++
    this.#sent = this.#replayed
    const first = this.#deliver(wake)
    this.prepare()
    return this.#prefetcher.hasBatch ? `[${first},${this.#takePrepared()}]` : `[${first}]`
  }

  #takePrepared(): string {
    const { text, count } = this.#prefetcher.take()
    this.#sent += count
    return text
  }

  /** Encodes a wake, whose calls and timers are then no longer awaited. */
  #deliver(wake: number[]): string {
    return `[${wake.map((n) => encodeSettled(n, this.#remove(n)))}]`
  }

  #isTimer(n: number): boolean {
    return this.#awaited.get(n) === null
  }

  #remove(n: number): CallResult | null {
    const result = this.#awaited.get(n) ?? null
    this.#awaited.delete(n)
    this.#live.forgetTimer(n)
    return result
  }
}
