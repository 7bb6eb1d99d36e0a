// How the wire works.
//
// The host is the dsh process. The guest is dsh's code inside the isolate, beside the program. The runner is the process
// that holds the isolate, and carries JSON text between the two in frames (frames.ts) over its stdin and stdout.
//
// Host and guest take turns. The guest runs until the program can only wait, and then sends `idle` with the calls and
// timers that were requested meanwhile. The host answers with a wake, which holds those that have settled. For the
// program `return await tools.double({ n: 2 })`:
//
//   host    the compiled source, and the Setup
//   guest   ["idle", [["call", 0, 7, "1:0", {"n": 2}]]]    call 0 is to tool 7, from line 1
//   host    [[[0, "value", 4]]]                            one wake, in which call 0 settles
//   guest   ["idle", [], ["value", 4]]                     no more requests, and the program's value
//   host    an empty frame                                 discard the isolate and prepare the next
//
// The host does not trust the runner, so messages.ts checks the shape of every message that it receives.

import type { CallError, ClockReadings } from '../../seams/code-runtime.ts'
import type { Json } from '../../seams/json.ts'
import type { Collect, Collected, FunctionSource, Snapshot } from '../../seams/variables.ts'

/** The name under which a program appears in stack traces. */
export const programFile = 'dsh-program.js'

/** `line:column` in the compiled program, both from 1. Empty if unknown, and `line:0` for a line of the submitted text. */
export type Site = string

/** Names, each with the tool's index in `Program.tools`. */
export type ToolTable = [name: string, index: number][]

export interface Collecting extends Collect {
  /** The program's own top-level functions. One with a `problem` cannot be carried. */
  functions: (FunctionSource & { problem?: string })[]
  /** How many wakes the log has. */
  wakes: number
}

export interface Setup {
  tools: ToolTable
  /** The tools of a namespace are asked for when it is first used. */
  namespaces: string[]
  seed: number
  clock: ClockReadings
  maxCalls: number
  maxValueChars: number
  maxOutputChars: number
  texts: readonly string[]
  args?: Json
  /** `script` declares the functions of the snapshots. */
  carried?: { snapshots: Snapshot[]; script?: string }
  collect?: Collecting
  inspect?: { at: number[]; names: string[] }
}

export type Settled = [n: number, kind: 'value', value: Json] | [n: number, kind: 'error', error: CallError]

export type Wake = (Settled | [n: number, kind: 'timer'])[]

export type Request =
  | [kind: 'call', n: number, tool: number, site: Site, args: Json]
  | [kind: 'timer', n: number, delayMs: number]
  | [kind: 'clear', n: number]

export type Ending =
  | [kind: 'value', value?: Json]
  | [kind: 'exception' | 'syntax' | 'memory', message: string, site: Site]
  | [kind: 'stuck']

export type GuestLimit = 'maxCalls' | 'maxValueMb' | 'maxOutputMb'

export type Message =
  | [kind: 'clock', readings: ClockReadings]
  | [kind: 'output', text: string, values?: Json[]]
  /** `expected` holds the numbers of calls. */
  | [kind: 'finish', answer: string, expected: number[]]
  /** The first call of this tool that failed in the guest, because its arguments were not JSON. */
  | [kind: 'unsent', tool: number, site: Site]
  | [kind: 'set', key: string, value?: Json]
  /** Answered with `[value]` or `[]`. */
  | [kind: 'get', key: string]
  /** Answered with a ToolTable. */
  | [kind: 'namespace', name: string]
  /** During replay: the requests of each pause at which the guest already had the next wake, and so did not wait. */
  | [kind: 'replayed', pauses: Request[][]]
  /** Answered with the recorded wakes that follow those already sent, or none. The guest goes on meanwhile. */
  | [kind: 'prefetch']
  /** From the runner, just before a pause: the processor time that it has used since its last report. */
  | [kind: 'cpu', ms: number]
  /** Answered with one live Wake or many recorded ones, in an array, or with no text to discard the program. */
  | [kind: 'idle', requests: Request[], ending?: Ending]
  /** At the last call inspected, the guest waits and the host kills the runner. */
  | [kind: 'variables', n: number, variables: Record<string, string>]
  /** These top-level variables have been given a value that can be carried. */
  | [kind: 'reached', names: string[]]
  | [kind: 'collected', collected: Collected]
  /** Never answered: the host kills the runner. */
  | [kind: 'limit', limit: GuestLimit, site: Site]

export type Library = (typeof libraries)[number]
export const libraries = ['web', 'inspect', 'yaml', 'toml', 'csv', 'sh'] as const

/**
 * The guest's one way out. `tell` sends a message, and `ask` also waits for the answer. `take` waits for the answer
 * to an earlier `tell`. `library` gives the source of a lazy bundle.
 */
export type Port = (operation: 'tell' | 'ask' | 'take' | 'library', text: string) => string

/**
 * The runner's one way in, with the Setup the first time and with wakes later. It gives the `idle` message, or nothing
 * if it must be called again, with no text, after the microtasks.
 */
export type Entry = (text?: string) => string | undefined
