import { fullName } from '../base/calls.ts'
import { describeCall } from '../base/effects.ts'
import { brief } from '../base/text.ts'
import { DshError } from '../kernel/index.ts'
import type { CallResult, ProgramCall } from '../seams/code-runtime.ts'
import type { CallOutcome } from '../seams/events.ts'
import type { Json } from '../seams/json.ts'
import type { CallRecord, ProgramRecord } from '../seams/records.ts'

/** A program did something other than what its log holds. */
export class Divergence extends DshError {
  readonly line: number | undefined

  constructor(message: string, line?: number) {
    super('diverged', message)
    this.line = line
  }
}

export function resultOf({ value = null, error, json }: CallOutcome & { json?: string }): CallResult {
  return error ? { ok: false, error } : { ok: true, json: json ?? JSON.stringify(value) }
}

const lineBreak = String.raw`(?:\n|\\{1,4}n|",")`
/** Matches stack frames in plain text, in a JSON string or in an array of lines, even if the last is cut short. */
const frames = new RegExp(String.raw`(?:${lineBreak}? {4}at [^\n"\\]*)+(?:${lineBreak} {0,4}(?:at?)?(?=$|"))?`, 'g')

/** A program's stack runs through dsh's own code, which differs between versions and between a run and its replay. */
function withoutStacks(text: string): string {
  return /dsh-(?:program|guest)\.js/.test(text) ? text.replace(frames, '') : text
}

/** Compares what a replayed program does with its log, and throws a Divergence at the first difference. */
export class Recording {
  readonly program: ProgramRecord
  /** The calls that have yet to be made again, by number. */
  readonly #calls: (CallRecord | undefined)[] = []
  readonly #mask: (text: string) => string
  #last: CallRecord | undefined
  #woken: Set<number> | undefined
  #callsLeft = 0
  #outputs = 0
  #storeWrites = 0

  /** `mask` hides dsh's own keys, which the log may hold only as placeholders. */
  constructor(program: ProgramRecord, calls: CallRecord[], mask: (text: string) => string) {
    this.program = program
    for (const record of calls) {
      if (record.call.n === undefined) continue
      this.#calls[record.call.n] = record
      this.#callsLeft++
    }
    this.#mask = mask
  }

  /** Whether all recorded calls and output have been seen again. */
  get exhausted(): boolean {
    return this.#callsLeft === 0 && this.#outputs >= this.program.logs.length
  }

  /** Whether the program was woken with this call's result. */
  woke(n: number): boolean {
    this.#woken ??= new Set(this.program.wakes.flat())
    return this.#woken.has(n)
  }

  /** The logged result of call `n`: undefined if it has none, and null if `n` is not a recorded call. */
  prefetchResult(n: number): CallResult | null | undefined {
    const record = this.#calls[n]
    return record ? record.result && resultOf(record.result.data) : null
  }

  /** The record of this call, if it has one. Throws if the tool or the arguments differ from it. */
  call({ n, tool, args, line }: ProgramCall): CallRecord | undefined {
    const record = this.#calls[n]
    if (!record) return undefined
    this.#calls[n] = undefined
    this.#callsLeft--
    this.#last = record
    if (fullName(tool) === record.call.tool && JSON.stringify(args) === JSON.stringify(record.call.args)) return record
    const difference = this.#difference(
      describeCall(fullName(tool), args),
      describeCall(record.call.tool, record.call.args),
    )
    if (!difference) return record
    throw new Divergence(
      `Line ${line} calls ${fullName(tool)}, and differs from call ${record.id} in the log.\n${difference}`,
      line,
    )
  }

  /** Whether this output is in the record. */
  output(text: string): boolean {
    const logged = this.program.logs[this.#outputs++]
    if (logged !== undefined) this.#compare(`Output ${this.#outputs}`, text, logged)
    return logged !== undefined
  }

  /** Whether this write to the store is in the record. */
  storeWrite(key: string, value: Json | undefined): boolean {
    const logged = this.program.storeWrites[this.#storeWrites++]
    if (logged)
      this.#compare('A write to the store', JSON.stringify([key, value]), JSON.stringify([logged.key, logged.value]))
    return logged !== undefined
  }

  /** Throws if the program has not made all its recorded calls. */
  assertAllCalled(): void {
    const left = this.#calls.find((record) => record)
    if (!left) return
    const { tool, args, line } = left.call
    throw new Divergence(
      `The log has call ${left.id} at line ${line}, ${brief(describeCall(tool, args), 160)}, which was not made.`,
      line,
    )
  }

  assertAllPrinted(): void {
    const left = this.program.logs[this.#outputs]
    if (left !== undefined) throw new Divergence(`The log has output that was not printed: ${brief(left, 160)}`)
  }

  assertValue(value: Json | undefined): void {
    const made = JSON.stringify(value) ?? 'no value'
    const logged = JSON.stringify(this.program.end?.value) ?? 'no value'
    this.#compare('The value', made, logged)
  }

  assertAnswer(answer: string | undefined): void {
    this.#compare('The answer', answer ?? 'no answer', this.program.end?.finish?.answer ?? 'no answer')
  }

  assertMessage(message: string): void {
    this.#compare('The error', message, this.program.end?.error?.message ?? '')
  }

  #compare(what: string, made: string, logged: string): void {
    const difference = this.#difference(made, logged)
    if (!difference) return
    const last =
      this.#last &&
      ` The last call before it is call ${this.#last.id}, ${this.#last.call.tool} at line ${this.#last.call.line}.`
    throw new Divergence(`${what} differs from the log.${last ?? ''}\n${difference}`)
  }

  #difference(made: string, logged: string): string | undefined {
    if (made === logged) return undefined
    const a = withoutStacks(this.#mask(made))
    const b = withoutStacks(this.#mask(logged))
    if (a === b) return undefined
    const [now, then] = aroundDifference(a, b)
    return `  now: ${now}\n  log: ${then}`
  }
}

function aroundDifference(a: string, b: string): string[] {
  let at = 0
  while (at < a.length && a[at] === b[at]) at++
  return [a, b].map((text) => (at > 80 ? `…${brief(text.slice(at - 40), 160)}` : brief(text, 160)))
}
