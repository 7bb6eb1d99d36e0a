import type { CallResult, Past, PastCalls } from '../../seams/code-runtime.ts'
import { Timers } from './timers.ts'

/** How much of the past is sent at once. */
const prefetchChars = 1 << 17
/** Stands for a result that the guest already has. */
const sent: CallResult = { ok: true, json: 'null' }

function encode(n: number, result: CallResult | null): string {
  if (!result) return `[${n},"timer"]`
  return result.ok ? `[${n},"value",${result.json}]` : `[${n},"error",${JSON.stringify(result.error)}]`
}

export function diverged(detail: string): Error {
  return new Error(`The program diverged from its log: ${detail}.`)
}

/** Decides which settled calls and timers a program sees next: as recorded while there is a past, then as they come. */
export class Wakes {
  readonly #past: readonly number[][]
  readonly #calls: PastCalls | undefined
  readonly #onSettled: () => void
  readonly #timers: Timers
  /** What the program still waits for: a call's result, undefined until it has one, or null for a timer. */
  readonly #open = new Map<number, CallResult | null | undefined>()
  readonly #unstartedTimers = new Map<number, number>()
  /** The calls whose results are sent or prepared for a wake that the guest has yet to reach. */
  readonly #prefetched = new Set<number>()
  /** How many recorded wakes the guest has been sent. */
  #sent = 0
  /** The recorded wakes that follow those. */
  #prepared = { text: '', count: 0 }
  #settled: number[] = []
  #replayed = 0
  #unsettledCalls = 0
  #batching: NodeJS.Immediate | undefined

  /** `onSettled` is called when `next` may have something new to give. */
  constructor(past: Past | undefined, onSettled: () => void) {
    this.#past = past?.wakes ?? []
    this.#calls = past?.calls
    this.#onSettled = onSettled
    this.#timers = new Timers(onSettled)
  }

  get replaying(): boolean {
    return this.#replayed < this.#past.length
  }

  /** Throws if the next recorded wake has a number that the program is not waiting for. */
  assertAwaited(): void {
    const stray = this.#past[this.#replayed]?.find((n) => !this.#open.has(n))
    if (stray !== undefined) throw diverged(`it is not waiting for call or timer ${stray}`)
  }

  get unsettledCalls(): number {
    return this.#unsettledCalls
  }

  /** Adds the call, as settled, only if its result went ahead. */
  addIfPrefetched(n: number): boolean {
    if (this.#prefetched.has(n)) this.#open.set(n, sent)
    return this.#prefetched.has(n)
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

  /** The next wakes as a message, if there is one yet. Call it only while the program is paused. */
  next(woke: (settled: number[]) => void): string | undefined {
    if (this.#replayed < this.#sent) throw new Error('The runner skipped a wake.')
    if (this.#prepared.count > 0) {
      const batch = this.takeBatch()
      this.markReplayed()
      return batch
    }
    const live = !this.replaying
    const wake = live ? this.#nextLive() : this.#nextRecorded()
    if (!wake) return undefined
    if (live) woke(wake)
    const first = wake.map((n) => encode(n, this.#close(n)))
    this.prepare()
    return this.#prepared.count > 0 ? `[[${first}],${this.#takePrepared()}]` : `[[${first}]]`
  }

  /** The prepared wakes as a message, even if there are none. */
  takeBatch(): string {
    return `[${this.#takePrepared()}]`
  }

  /**
   * Encodes the next recorded wakes, which is best done while the guest is busy with the last ones.
   * The last of all never goes ahead: a program may spin after it, and by then all its calls must have been seen.
   */
  prepare(): void {
    const wakes: string[] = []
    for (let chars = 0; chars < prefetchChars && this.#sent + wakes.length < this.#past.length - 1; ) {
      const wake = this.#encodePrefetched(this.#past[this.#sent + wakes.length] as number[])
      if (wake === undefined) break
      wakes.push(wake)
      chars += wake.length
    }
    // Joining now leaves nothing but a copy for when the guest is waiting.
    this.#prepared = { text: wakes.join(), count: wakes.length }
  }

  /** Follows the guest, which has taken the next of the wakes that went ahead. */
  markReplayed(): void {
    if (this.#replayed >= this.#sent) throw new Error('The runner replayed a wake that it was not sent.')
    this.assertAwaited()
    for (const n of this.#past[this.#replayed++] as number[]) {
      const wasTimer = !this.#prefetched.delete(n)
      if (wasTimer !== (this.#open.get(n) === null)) throw diverged(`${n} was a ${wasTimer ? 'timer' : 'call'}`)
      this.#close(n)
    }
  }

  stopTimers(): void {
    this.#timers.disarm()
  }

  /** Gives nothing if a call of this wake has no result yet. */
  #encodePrefetched(wake: number[]): string | undefined {
    const results = wake.map((n) => (this.#open.has(n) ? this.#open.get(n) : this.#calls?.prefetchResult(n)))
    if (results.includes(undefined)) return undefined
    let members = ''
    for (let at = 0; at < wake.length; at++) {
      const n = wake[at] as number
      if (results[at]) this.#prefetched.add(n)
      members += `${at === 0 ? '' : ','}${encode(n, results[at] ?? null)}`
    }
    return `[${members}]`
  }

  #takePrepared(): string {
    const { text, count } = this.#prepared
    this.#sent += count
    this.#prepared = { text: '', count: 0 }
    return text
  }

  #nextRecorded(): number[] | undefined {
    const wake = this.#past[this.#replayed] as number[]
    if (wake.some((n) => this.#open.get(n) === undefined)) return undefined
    this.#sent = ++this.#replayed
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
