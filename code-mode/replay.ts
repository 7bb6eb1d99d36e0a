// How replay works.
//
// A program can observe only what the host gives it, and the log holds all of that: the random seed, each reading of
// the clock, each call's result, and the order in which calls and timers settled (the wakes). Given the same again, the
// program does the same again. So a replay runs the source in a fresh isolate and answers every call from the log.
//
//   const { paths } = await tools.glob({ pattern: '*.md' })   // call 0: the log has { paths: ['a.md'] }
//   await tools.write({ file_path: 'n', content: paths[0] })  // call 1: the log has { path: 'n', created: true }
//
// Replaying this lists no folder and writes no file. If call 1 came with other arguments than the log has, the replay
// would stop there with a Divergence. recording.ts makes those comparisons. This file stops where the log ends, and
// live.ts, which resumes a program after a crash, goes on from there with real calls.

import { sourceOf, textsOf } from '../base/call-tree.ts'
import { fullName } from '../base/calls.ts'
import { describeCall } from '../base/effects.ts'
import { brief } from '../base/text.ts'
import { messageOf } from '../kernel/index.ts'
import type { CallResult, CodeRuntime, PastCalls, ProgramCall, ProgramEnd, ProgramHost } from '../seams/code-runtime.ts'
import type { Json } from '../seams/json.ts'
import type { CallRecord, ProgramRecord } from '../seams/records.ts'
import type { Replay } from '../seams/tools.ts'
import { Divergence, Recording, resultOf } from './recording.ts'
import type { Collector } from './variables/collector.ts'

/** Runs a program again with every answer taken from its record. No tool runs. */
export async function replayProgram(
  runtime: CodeRuntime,
  record: CallRecord,
  options: { mask(text: string): string; signal: AbortSignal; inspectAt?: number[]; collector?: Collector },
): Promise<Replay> {
  const { program } = record
  if (!program?.start) return { status: 'not-run' }
  const cutOff = wasCutOff(program)
  const recording = new Recording(program, record.children, options.mask)
  const host = new ReplayHost(recording, cutOff, options.collector)
  const engine = runtime.engines.includes(program.start.engine) ? program.start.engine : undefined
  const past = { wakes: program.wakes, clock: program.clock, stop: true, calls: host }
  const { inspectAt, collector } = options
  const end = await runtime.run(
    {
      ...program.start,
      engine,
      code: sourceOf(record),
      texts: textsOf(record),
      past,
      inspectAt,
      collect: collector?.request,
    },
    host,
    AbortSignal.any([options.signal, (collector ?? host).stopped.signal]),
  )
  options.signal.throwIfAborted()
  if (end.variables) return { status: 'same', variables: end.variables }
  try {
    if (host.divergence) throw host.divergence
    recording.assertAllCalled()
    if (cutOff) return { status: 'cut-off' }
    assertSameEnd(recording, end)
    // The engines word their own errors differently.
    if (end.error && engine) recording.assertMessage(end.error.message)
    return { status: 'same' }
  } catch (error) {
    if (error instanceof Divergence) return { status: 'diverged', message: error.message, line: error.line }
    throw error
  }
}

/** A limit or a crash stops a program at a point that it would not stop at by itself. */
export function wasCutOff({ end }: ProgramRecord): boolean {
  return !end || (end.error !== undefined && end.error.kind !== 'exception')
}

function assertSameEnd(recording: Recording, { value, error, finish }: ProgramEnd): void {
  const logged = recording.program.end?.error
  const describe = (failure: typeof error): string =>
    failure ? `fails at line ${failure.line ?? '?'} with ${brief(failure.message, 160)}` : 'succeeds'
  if (error?.kind !== logged?.kind || error?.line !== logged?.line) {
    throw new Divergence(
      `The program ${describe(error)}; in the log it ${describe(logged)}.`,
      error?.line ?? logged?.line,
    )
  }
  recording.assertAllPrinted()
  recording.assertValue(value)
  recording.assertAnswer(finish?.answer)
}

class ReplayHost implements ProgramHost, PastCalls {
  readonly stopped = new AbortController()
  readonly reached: ProgramHost['reached']
  readonly collected: ProgramHost['collected']
  divergence: Divergence | undefined
  readonly #recording: Recording
  readonly #cutOff: boolean
  readonly #seen: Map<string, Json | undefined>
  readonly #unanswered: (() => void)[] = []

  constructor(recording: Recording, cutOff: boolean, collector?: Collector) {
    this.reached = collector?.reached.bind(collector)
    this.collected = collector?.collected.bind(collector)
    this.#recording = recording
    this.#cutOff = cutOff
    this.#seen = new Map(recording.program.stored)
    this.#stopIfDone()
  }

  call(made: ProgramCall, signal: AbortSignal): Promise<CallResult> {
    const result = this.#watch(() => {
      const found = this.#recording.call(made)
      if (found || (this.#cutOff && !this.#recording.woke(made.n))) return found?.result && resultOf(found.result.data)
      const call = brief(describeCall(fullName(made.tool), made.args), 160)
      throw new Divergence(`Line ${made.line} calls ${call}, which is not in the log.`, made.line)
    }, made.line)
    this.#stopIfDone()
    if (result) return Promise.resolve(result)
    return new Promise((resolve) => {
      const answer = (): void => resolve({ ok: false, error: { code: 'aborted', message: 'The log ends here.' } })
      if (this.#unanswered.push(answer) === 1) signal.addEventListener('abort', () => this.failing())
      if (signal.aborted || this.#recording.woke(made.n)) answer()
    })
  }

  prefetchResult(n: number): CallResult | null | undefined {
    try {
      return this.#recording.prefetchResult(n)
    } catch {
      // A stored value that cannot be read is reported when its call is reached, so that earlier calls still replay.
      return undefined
    }
  }

  replayed(made: ProgramCall): void {
    this.#watch(() => this.#recording.call(made), made.line)
    this.#stopIfDone()
  }

  output(text: string): void {
    this.#watch(() => {
      if (this.#recording.output(text) || this.#cutOff) return
      throw new Divergence(`The program prints what is not in the log: ${brief(text, 160)}`)
    })
    this.#stopIfDone()
  }

  storeGet(key: string): Json | undefined {
    return this.#seen.get(key)
  }

  storeSet(key: string, value: Json | undefined): void {
    this.#seen.set(key, value)
    this.#watch(() => {
      if (this.#recording.storeWrite(key, value) || this.#cutOff) return
      throw new Divergence(`The program stores ${brief(key, 80)}, which is not in the log.`)
    })
  }

  failing(): void {
    for (const answer of this.#unanswered.splice(0)) answer()
  }

  woke(): void {}
  readClock(): void {}
  caughtUp(): void {}
  waitedMs = (): number => 0

  /** A program that was cut off may go on to spin, so it is stopped soon after the last thing that its log holds. */
  #stopIfDone(): void {
    if (this.#cutOff && this.#recording.exhausted) setTimeout(() => this.stopped.abort(), 300).unref()
  }

  /** Runs a comparison and keeps its first failure, because the runtime reports a throw only as an abort. */
  #watch<Result>(step: () => Result, line?: number): Result {
    try {
      return step()
    } catch (error) {
      this.divergence ??= error instanceof Divergence ? error : new Divergence(messageOf(error), line)
      throw error
    }
  }
}
