import { argsOf, neverMade, sourceOf, textsOf } from '../../base/call-tree.ts'
import { runCodeName } from '../../base/calls.ts'
import type { Change } from '../../base/diff.ts'
import { isObject } from '../../base/json.ts'
import type { CallError, ProgramError } from '../../seams/code-runtime.ts'
import type { CallStatus, Decision, ProgramAnswer } from '../../seams/events.ts'
import type { Json } from '../../seams/json.ts'
import type { CallRecord } from '../../seams/records.ts'
import { commandFailureOf } from './results.ts'

export type ProgramStatus = 'ok' | 'failed' | 'refused' | 'interrupted'

export interface AuditCall {
  /** What `--step` takes: calls are counted through the session, from 1. */
  step: number
  /** The `seq` of its `tool/call` event. */
  id: number
  /** 0 for a call that the model made directly. */
  line: number
  tool: string
  args: Json
  /** The arguments before a hook rewrote them. */
  submittedArgs?: Json
  status: CallStatus
  /** How its command failed, such as `exit 226`. `status` is still `ok`. */
  failure?: string
  /** False if it was denied, refused, or only queued. */
  started: boolean
  decision?: Decision
  result?: Json
  error?: CallError
  calledAt: number
  startedAt?: number
  durationMs?: number
  changes?: (Change & { shared?: boolean })[]
  /** The source of a saved program. */
  code?: string
  /** The calls that this tool made. */
  calls?: AuditCall[]
  /** The log of a subagent. */
  session?: string
  /** What that subagent did for this call, once `nestSubagents` has read its log. */
  subagent?: Audit
}

export interface AuditProgram {
  id: number
  description?: string
  code: string
  /** The strings that it was given beside the code. */
  texts?: string[]
  status: ProgramStatus
  engine?: string
  /** Why it ran without the check, if it did. */
  unchecked?: string
  startedAt: number
  durationMs?: number
  logs: string[]
  value?: Json
  /** What it gave to `finish`, if that reached the user. */
  answer?: string
  /** The commands whose failure it declared to be expected. */
  expected?: string[]
  /** Why what it gave to `finish` did not reach the user. */
  heldBack?: string
  error?: ProgramError
  calls: AuditCall[]
}

export interface Audit {
  session: string
  /** For a subagent: the session and the id of the call that started it. */
  parent?: { session: string; call: number }
  /** If calls were left out, a sentence that says which. */
  filter?: string
  programs: AuditProgram[]
  /** The calls that the model made without a program. */
  calls: AuditCall[]
}

export function auditOf(session: string, roots: readonly CallRecord[]): Audit {
  const audit: Audit = { session, programs: [], calls: [] }
  const counter = { step: 0 }
  for (const record of roots) {
    if (record.call.tool === runCodeName) audit.programs.push(programOf(record, counter))
    else audit.calls.push(callOf(record, counter))
  }
  return audit
}

export function programOf(record: CallRecord, counter = { step: 0 }): AuditProgram {
  const { id, time, program, result, children } = record
  const refusal = result?.data.error && { kind: 'aborted' as const, message: result.data.error.message }
  return {
    id,
    description: descriptionOf(record),
    code: sourceOf(record),
    texts: textsOf(record).length > 0 ? textsOf(record) : undefined,
    status: programStatus(record),
    engine: program?.start?.engine,
    unchecked: record.unchecked,
    startedAt: time,
    durationMs: result && result.time - time,
    logs: program?.logs ?? [],
    value: program?.end?.value,
    ...answerOf(record),
    error: program?.end ? program.end.error : refusal,
    calls: children.map((child) => callOf(child, counter)),
  }
}

export function answerOf(record: CallRecord): Pick<AuditProgram, 'answer' | 'expected' | 'heldBack'> {
  const { call, program, result, shown } = record
  const value = program?.end?.finish && result?.data.value
  if (!isObject(value)) return {}
  if (typeof value.heldBack === 'string') return { heldBack: value.heldBack }
  const answer = call.modelCallId === undefined ? (value.answer as ProgramAnswer | undefined) : shown?.answer
  if (answer) return { answer: answer.text, expected: answer.expected }
  return shown ? { heldBack: 'the model had something to read first' } : {}
}

export function descriptionOf({ call: { args } }: CallRecord): string | undefined {
  return isObject(args) && typeof args.description === 'string' ? args.description : undefined
}

export function programStatus({ program, result, start }: CallRecord): ProgramStatus {
  if (!program?.end) return result && !start && result.data.error?.code !== 'aborted' ? 'refused' : 'interrupted'
  const kind = program.end.error?.kind
  if (kind === undefined) return 'ok'
  if (kind === 'aborted') return 'interrupted'
  return program.start && kind !== 'syntax' && kind !== 'type' ? 'failed' : 'refused'
}

export function callOf(record: CallRecord, counter = { step: 0 }): AuditCall {
  const { id, time, call, start, result, children, changes, program, session } = record
  const made = neverMade(record) ? [] : changes
  const stored = result && Object.getOwnPropertyDescriptor(result.data, 'value')?.get
  const audited: AuditCall = {
    step: ++counter.step,
    id,
    line: call.line ?? 0,
    tool: call.tool,
    args: argsOf(record),
    submittedArgs: start?.data.args === undefined ? undefined : call.args,
    status: result?.data.status ?? 'unknown',
    failure: commandFailureOf(record),
    started: start !== undefined,
    decision: result?.data.decision ?? start?.data.decision,
    result: stored ? undefined : result?.data.value,
    error: result?.data.error,
    calledAt: time,
    startedAt: start?.time,
    durationMs: result && start && result.time - start.time,
    changes: made.length > 0 ? made : undefined,
    code: program?.start?.code,
    calls: children.length > 0 ? children.map((child) => callOf(child, counter)) : undefined,
    session,
  }
  // A large result is read from disk only if it is looked at.
  return stored ? Object.defineProperty(audited, 'result', { get: stored }) : audited
}

/** Calls and the calls under them, in the order of their steps. */
export function flatten<Call extends { calls?: Call[] }>(calls: readonly Call[], into: Call[] = []): Call[] {
  for (const call of calls) {
    into.push(call)
    if (call.calls) flatten(call.calls, into)
  }
  return into
}

export function stepsOf<Call extends { step: number; calls?: Call[] }>(audit: {
  programs: { calls: Call[] }[]
  calls: Call[]
}): Call[] {
  return flatten([...audit.programs.flatMap(({ calls }) => calls), ...audit.calls]).sort((a, b) => a.step - b.step)
}

interface HasCalls<Call> {
  programs: { calls: Call[] }[]
  calls: Call[]
}

interface Nesting<Call> {
  step: number
  calls?: Call[]
  subagent?: HasCalls<Call>
}

/** The calls that fit, each with all under it, and the calls that lead to them, through subagents too. */
export function keepCalls<Call extends Nesting<Call>>(calls: Call[], fits: (call: Call) => boolean): Call[] {
  return calls.flatMap((call) => {
    if (fits(call)) return [call]
    const inner = keepCalls(call.calls ?? [], fits)
    const subagent = call.subagent && keepCallsOf(call.subagent, fits)
    const leadsToOne = inner.length > 0 || (subagent && stepsOf(subagent).length > 0)
    return leadsToOne ? [{ ...call, calls: inner, subagent }] : []
  })
}

export function keepCallsOf<Call extends Nesting<Call>, Whole extends HasCalls<Call>>(
  audit: Whole & HasCalls<Call>,
  fits: (call: Call) => boolean,
): Whole {
  const programs = audit.programs.map((program) => ({ ...program, calls: keepCalls(program.calls, fits) }))
  return { ...audit, programs, calls: keepCalls(audit.calls, fits) }
}

/** A call's status, with a command that failed counted as an error. */
export function outcomeOf({ status, failure }: Pick<AuditCall, 'status' | 'failure'>): CallStatus {
  return failure ? 'error' : status
}

export function pathsOf({ args, changes = [] }: { args: Json; changes?: { path: string }[] }): string[] {
  const named = isObject(args) ? [args.file_path, args.path, args.workdir] : []
  return [...named.filter((path) => typeof path === 'string'), ...changes.map(({ path }) => path)]
}

export function byLine<Call extends { line: number }>(calls: readonly Call[]): Map<number, Call[]> {
  const lines = new Map<number, Call[]>()
  for (const call of calls) if (!lines.get(call.line)?.push(call)) lines.set(call.line, [call])
  return lines
}

export function decisionText({
  decision,
  started,
  status,
}: Pick<AuditCall, 'decision' | 'started' | 'status'>): string {
  if (decision) return `${decision.kind === 'allow' ? 'allowed' : 'denied'} by ${decision.by}`
  return started || status !== 'unknown' ? 'not run' : 'never started'
}

/** As in `4,998 read ok, 2 read error`. */
export function tally(calls: readonly Pick<AuditCall, 'tool' | 'status' | 'failure'>[]): string {
  const counts = new Map<string, number>()
  for (const { tool, status, failure } of calls) {
    const what = `${tool} ${failure ? 'failed' : status}`
    counts.set(what, (counts.get(what) ?? 0) + 1)
  }
  return [...counts].map(([what, count]) => `${count.toLocaleString('en-US')} ${what}`).join(', ')
}

export function duration(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`
}
