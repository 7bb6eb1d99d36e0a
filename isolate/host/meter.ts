import { setImmediate } from 'node:timers/promises'
import { type Limit, mb, type Settings } from '../settings.ts'

export interface Metered {
  waitedMs(): number
  grownBytes(): Promise<number>
  exceed(limit: Limit): void
  /** Called if `waitedMs` throws. */
  abort(error: unknown): void
}

// Outside Linux, each reading of memory starts a process.
const pollMs = process.platform === 'linux' ? 25 : 200
/** Each line of output or write to the store counts as this many extra characters, so that empty ones reach a limit too. */
const entryChars = 64
/** The processor time allowed for dsh's own work on each wake and call. It does not count against the program. */
const wakeMs = 1
const callMs = 0.25

/**
 * Measures one program against its limits from outside the runner, which may be hung. The stretch since the last wake
 * is timed by the clock, so that a loop ends on time. Once it is over, only the processor time that it took counts.
 */
export class Meter {
  readonly #settings: Settings
  readonly #program: Metered
  readonly #startedMs = performance.now()
  readonly #poll: NodeJS.Timeout
  readonly #used = { maxCalls: 0, maxOutputMb: 0, maxStoreMb: 0 }
  #computedMs = 0
  /** The stretches that are over and not yet in `#computedMs`. */
  #recent = { wallMs: 0, cpuMs: 0, freeMs: 0 }
  #resumedMs: number | undefined

  constructor(settings: Settings, program: Metered) {
    this.#settings = settings
    this.#program = program
    this.#poll = setInterval(() => this.#check().catch(program.abort), pollMs)
  }

  get computing(): boolean {
    return this.#resumedMs !== undefined
  }

  resume(): void {
    const { wallMs, cpuMs, freeMs } = this.#recent
    this.#resumedMs = performance.now()
    if (cpuMs === 0) return
    // Processor time includes that of the engine's other threads.
    this.#computedMs += Math.max(0, Math.min(wallMs, cpuMs) - freeMs)
    this.#recent = { wallMs: 0, cpuMs: 0, freeMs: 0 }
  }

  pause(wakes = 1): void {
    this.#recent.wallMs += this.#stretchMs()
    this.#recent.freeMs += wakes * wakeMs
    this.#resumedMs = undefined
  }

  countCpu(ms: number): void {
    this.#recent.cpuMs += ms
  }

  /** Gives false if the call is one too many. */
  countCall(): boolean {
    this.#recent.freeMs += callMs
    return this.#spend('maxCalls', 1)
  }

  /** Gives false if the text is too much. */
  countText(limit: 'maxOutputMb' | 'maxStoreMb', chars: number): boolean {
    return this.#spend(limit, (chars + entryChars) / mb)
  }

  stop(): void {
    clearInterval(this.#poll)
  }

  #spend(limit: 'maxCalls' | 'maxOutputMb' | 'maxStoreMb', amount: number): boolean {
    this.#used[limit] += amount
    const within = this.#used[limit] <= this.#settings[limit]
    if (!within) this.#program.exceed(limit)
    return within
  }

  #stretchMs(): number {
    return this.#resumedMs === undefined ? 0 : performance.now() - this.#resumedMs
  }

  async #check(): Promise<void> {
    // If this process was held up, the runner's answer may be waiting to be read.
    await setImmediate()
    const { waitedMs, grownBytes, exceed } = this.#program
    const { timeoutSeconds, computeSeconds, memoryMb } = this.#settings
    if (performance.now() - this.#startedMs - waitedMs() > timeoutSeconds * 1000) exceed('timeoutSeconds')
    else if (this.#computedMs + this.#stretchMs() > computeSeconds * 1000) exceed('computeSeconds')
    else if ((await grownBytes()) > memoryMb * mb) exceed('memoryMb')
  }
}
