import { type Limit, mb, type Settings } from './settings.ts'

export interface Metered {
  waitedMs(): number
  grownBytes(): Promise<number>
  exceed(limit: Limit): void
  /** Told if `waitedMs` throws. */
  abort(error: unknown): void
}

// Outside Linux, each reading of memory starts a process.
const pollMs = process.platform === 'linux' ? 25 : 200
/** What a line of output or a write to the store costs the host apart from its text, so that a flood of empty ones ends. */
const entryChars = 64
/** Each wake is timed from outside, so this much of it is put down to the round trip and not to the program. */
const roundTripMs = 1

/** Measures one program against its limits from outside the runner, which may be hung. */
export class Meter {
  readonly #settings: Settings
  readonly #program: Metered
  readonly #startedMs = performance.now()
  readonly #poll: NodeJS.Timeout
  readonly #used = { maxCalls: 0, maxOutputMb: 0, maxStoreMb: 0 }
  #computedMs = 0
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
    this.#resumedMs = performance.now()
  }

  pause(): void {
    this.#computedMs = this.#computeMs()
    this.#resumedMs = undefined
  }

  /** Gives false if the call is one too many. */
  countCall(): boolean {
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

  #computeMs(): number {
    const sliceMs = this.#resumedMs === undefined ? 0 : performance.now() - this.#resumedMs
    return this.#computedMs + Math.max(0, sliceMs - roundTripMs)
  }

  async #check(): Promise<void> {
    const { waitedMs, grownBytes, exceed } = this.#program
    const { timeoutSeconds, computeSeconds, memoryMb } = this.#settings
    if (performance.now() - this.#startedMs - waitedMs() > timeoutSeconds * 1000) exceed('timeoutSeconds')
    else if (this.#computeMs() > computeSeconds * 1000) exceed('computeSeconds')
    else if ((await grownBytes()) > memoryMb * mb) exceed('memoryMb')
  }
}
