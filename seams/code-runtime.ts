import type { Json } from './json.ts'
import type { Collect, Collected, KnownVariables, ProgramNames, Snapshot } from './variables.ts'

export type Engine = 'isolated-vm' | 'quickjs'

export interface ProgramError {
  /** `syntax` and `type` mean that nothing ran. */
  kind: 'syntax' | 'type' | 'exception' | 'timeout' | 'memory' | 'limit' | 'aborted'
  message: string
  /** From 1, in the text as submitted. */
  line?: number
}

export interface CallError {
  code: string
  message: string
}

/** The value stays text, so that it is serialised once for both the log and the program. */
export type CallResult = { ok: true; json: string } | { ok: false; error: CallError }

/** A tool as a program reaches it: `tools.name` or `tools.namespace.name`. */
export interface ToolName {
  name: string
  namespace?: string
}

export interface ProgramCall {
  /** Calls and timers are numbered together, from 0, in the order that the program made them. */
  n: number
  tool: ToolName
  args: Json
  line: number
}

/** Readings of the clock, in order, as pairs of a time in ms and how often in a row it was read. */
export type ClockReadings = [timeMs: number, count: number][]

/** All that a program can reach. If a method throws, the program stops as `aborted` with that message. */
export interface ProgramHost {
  /** Resolves once the call is logged as finished. `signal` aborts at a limit or on cancellation. */
  call(call: ProgramCall, signal: AbortSignal): Promise<CallResult>
  /** `values` are the arguments of `console.log`, if printing them had to escape a string. */
  output(text: string, values?: Json[]): void
  storeGet(key: string): Json | undefined
  /** An undefined value removes the key. */
  storeSet(key: string, value: Json | undefined): void
  /** Told before the program sees these calls and timers settle, in this order. Not told of the past. */
  woke(settled: number[]): void
  /** Told before any call, output or end that followed these readings. Not told of the past. */
  readClock(readings: ClockReadings): void
  /** Told once, when the program has been given every wake of its past and has paused again or ended. */
  caughtUp(): void
  /** Told once, when the program has failed and `run` only waits for its calls in flight. */
  failing(): void
  /** The time so far in which some call of this program waited for a person. It is not wall time. */
  waitedMs(): number
  /** Told of top-level variables as they get a value that can be carried, if the program has `declares`. */
  reached?(names: string[]): void
  /** The answer to `Program.collect`. A later answer replaces an earlier one. */
  collected?(collected: Collected): void
}

/** What an earlier run of the same program observed. Its timers fire without waiting. */
export interface Past {
  wakes: number[][]
  clock: ClockReadings
  /** Stop as `aborted` when the past is used up and the program has not ended, instead of going on live. */
  stop: boolean
  /** With these, many wakes are replayed without a round trip for each. */
  calls?: PastCalls
}

export interface PastCalls {
  /** The result of a call that the program has yet to make: null if no call has this number, undefined if it has none. */
  prefetchResult(n: number): CallResult | null | undefined
  /** Told, in place of `ProgramHost.call`, of a call whose result went ahead. Throws if it is not the recorded call. */
  replayed(call: ProgramCall): void
}

export interface Program {
  code: string
  tools: readonly ToolName[]
  /** Seeds `Math.random`. An integer below 2^31. */
  seed: number
  /** An IANA name. */
  timeZone: string
  /** The global `texts`. */
  texts?: readonly string[]
  /** Given to a saved program as the global `args`. */
  args?: Json
  /** Defaults to the runtime's own. */
  engine?: Engine
  past?: Past
  /** Report the variables in scope at the calls with these numbers, which ascend, and stop at the last. */
  inspectAt?: number[]
  /** The top-level variables that it leaves to later programs. */
  declares?: string[]
  /** Variables of earlier programs, which it gets as globals. */
  carried?: Snapshot[]
  collect?: Collect
}

/** What a program last gave to `finish`. */
export interface Finish {
  answer: string
  /** The numbers of the calls whose failure it declared to be expected. */
  expected: number[]
  /** For each tool, the first call that was never made because its arguments were not JSON. */
  unsent?: { tool: string; line: number }[]
}

export interface ProgramEnd {
  /** The program was stopped for a reason that can be mended, such as a killed runner. Its end must not be logged. */
  resumable?: boolean
  finish?: Finish
  /** Absent if the program failed or gave `undefined`. */
  value?: Json
  error?: ProgramError
  /** For each call of `inspectAt` that was reached, each variable's value, printed. */
  variables?: Record<number, Record<string, string>>
}

export interface CheckOptions {
  /** Called, with the reason, if the program is let through without having been checked. */
  onUnchecked?(reason: string): void
  /** Whether to refuse text that JavaScript would alter, such as `'\d'`. If not, `onWarning` is told of it. */
  strictEscapes?: boolean
  onWarning?(message: string): void
  variables?: KnownVariables
}

export interface CodeRuntime {
  readonly engine: Engine
  /** All that are installed. */
  readonly engines: Engine[]
  /** Why `engine` is not the faster one, unless the user chose it. */
  readonly fallbackReason?: string
  /** The declarations of the globals other than `tools` and those of ES2023. */
  readonly globals: string
  /** Starts the runner in the background, and the checker if asked. */
  warm(options: { checker?: boolean; declarations?: string }): void
  /** All lists are empty for a program that does not parse. */
  names(code: string): Promise<ProgramNames>
  /** Why the program does not parse, if it does not. */
  syntaxError?(code: string): Promise<ProgramError | undefined>
  /** Why the program must not run, if it must not. `declarations` declares `tools`, and `args` if there are any. */
  check(
    code: string,
    declarations: string,
    signal: AbortSignal,
    options?: CheckOptions,
  ): Promise<ProgramError | undefined>
  /** Resolves, after every call has settled, with the program's failure as data. */
  run(program: Program, host: ProgramHost, signal: AbortSignal): Promise<ProgramEnd>
}

declare module '../kernel/types.ts' {
  interface Services {
    codeRuntime: CodeRuntime
  }
}
