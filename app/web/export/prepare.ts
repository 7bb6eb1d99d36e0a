import { cutMiddle } from '../../../base/text.ts'
import type { Json } from '../../../seams/json.ts'
import { stepsOf } from '../../../session/views/audit.ts'
import type { Scope } from '../../../session/views/scope.ts'
import type { PageData, Report, ReportCall, ReportChange, ReportProgram } from '../../render/audit-report.ts'
import { type Mask, masked } from './mask.ts'

export interface Masking {
  mask: Mask
  isSecret(path: string): boolean
  description: NonNullable<PageData['masking']>
}

/** The calls of a page share about this many characters for each of arguments, results and diffs. */
const sharedChars = 10_000_000
const maxChars = 200_000

/** Masks every text that came from a model, a tool or a file, and then cuts those too long for a page. */
export function prepare(data: Omit<PageData, 'masked'>, masking: Masking | undefined): PageData {
  const { report, scopes } = data
  const roomOf = (count: number): number => Math.max(500, Math.min(maxChars, Math.floor(sharedChars / count)))
  const callRoom = roomOf(stepsOf(report).length)
  const text = (given: string): string => masking?.mask.text(given) ?? given
  const optional = (given: string | undefined): string | undefined => given && text(given)
  const cut = (given: string, room: number): string =>
    cutMiddle(given, room, (missing) => `… ${missing.toLocaleString('en-US')} characters are not in this page …`)

  function json(given: Json, room: number): Json {
    const value = masking ? masking.mask.json(given) : given
    const whole = JSON.stringify(value)
    if (whole.length <= room) return value
    const shorter = JSON.stringify(value, (_, part) => (typeof part === 'string' ? cut(part, room / 2) : part))
    return shorter.length <= room * 2 ? JSON.parse(shorter) : cut(whole, room)
  }

  const change = (given: ReportChange, room: number): ReportChange => {
    const diff = masking?.isSecret(given.path) ? withoutContent(given.diff) : given.diff
    return { ...given, path: text(given.path), diff: cut(text(diff), room) }
  }
  const call = (given: ReportCall): ReportCall => ({
    ...given,
    args: json(given.args, callRoom),
    submittedArgs: given.submittedArgs && json(given.submittedArgs, callRoom),
    result: given.result && json(given.result, callRoom),
    decision: given.decision && {
      ...given.decision,
      by: optional(given.decision.by),
      reason: optional(given.decision.reason),
    },
    error: given.error && { ...given.error, message: cut(text(given.error.message), callRoom) },
    failure: optional(given.failure),
    code: optional(given.code),
    changes: given.changes?.map((one) => change(one, callRoom)),
    calls: given.calls?.map(call),
    subagent: given.subagent && session(given.subagent),
  })
  const program = (given: ReportProgram): ReportProgram => ({
    ...given,
    description: optional(given.description),
    code: text(given.code),
    texts: given.texts?.map((one) => cut(text(one), maxChars)),
    answer: optional(given.answer),
    expected: given.expected?.map(text),
    heldBack: optional(given.heldBack),
    logs: given.logs.length > 0 ? [cut(text(given.logs.join('\n')), maxChars)] : [],
    value: given.value && json(given.value, maxChars),
    error: given.error && { ...given.error, message: text(given.error.message) },
    calls: given.calls.map(call),
  })
  const session = (given: Report): Report => ({
    ...given,
    filter: optional(given.filter),
    gaps: given.gaps?.map(text),
    programs: given.programs.map(program),
    calls: given.calls.map(call),
    changes: given.changes.map((one) => change(one, roomOf(given.changes.length))),
  })
  const scope = ({ variables, problem }: Scope): Scope => ({
    variables: variables && (masking ? (masking.mask.json(variables) as Scope['variables']) : variables),
    problem: optional(problem),
  })

  return {
    ...data,
    masked: masking !== undefined,
    masking: masking?.description,
    scopes: Object.fromEntries(Object.entries(scopes).map(([step, one]) => [step, scope(one)])),
    report: session(report),
  }
}

function withoutContent(diff: string): string {
  return diff
    .split('\n')
    .map((line, index) => (index >= 2 && /^[-+ ]./s.test(line) ? line[0] + masked : line))
    .join('\n')
}
