import { type Change, diffOf } from '../../base/diff.ts'
import type { Audit, AuditCall, AuditProgram } from '../../session/views/audit.ts'
import type { Scope } from '../../session/views/scope.ts'

export interface ReportChange {
  path: string
  created: boolean
  deleted: boolean
  diff: string
  /** Made by this command or by those just before it. */
  shared?: boolean
}

export interface ReportCall extends Omit<AuditCall, 'changes' | 'calls' | 'subagent'> {
  subagent?: Report
  changes?: ReportChange[]
  calls?: ReportCall[]
}

export interface ReportProgram extends Omit<AuditProgram, 'calls'> {
  calls: ReportCall[]
}

/** An audit as it leaves the process. A change is given as its diff: the log has both whole texts. */
export interface Report {
  session: string
  parent?: Audit['parent']
  filter?: string
  /** Why some of the session's changes are not among `changes`. */
  gaps?: string[]
  programs: ReportProgram[]
  calls: ReportCall[]
  /** What the session changed in all. */
  changes: ReportChange[]
}

/** What `dsh audit --html` embeds. */
export interface PageData {
  report: Report
  /** By step. */
  scopes: Record<number, Scope>
  masked: boolean
  /** What was masked, for the badge. */
  masking?: { summary: string; details: string }
  firstStep?: number
}

export function reportOf(
  { session, parent, filter, programs, calls }: Audit,
  changes: Change[],
  gaps: string[] = [],
): Report {
  return {
    session,
    parent,
    filter,
    gaps: gaps.length > 0 ? gaps : undefined,
    programs: programs.map((program) => ({ ...program, calls: program.calls.map(reportCall) })),
    calls: calls.map(reportCall),
    changes: changes.map(reportChange),
  }
}

export function reportCall(call: AuditCall): ReportCall {
  // Most calls of a long session have nothing to convert, and need no copy.
  if (!call.changes && !call.calls && !call.subagent) return call as ReportCall
  return {
    ...call,
    changes: call.changes?.map(reportChange),
    calls: call.calls?.map(reportCall),
    subagent: call.subagent && reportOf(call.subagent, []),
  }
}

export function reportChange(change: Change & { shared?: boolean }): ReportChange {
  const { path, before, after, shared } = change
  return { path, created: !before, deleted: !after, diff: diffOf(change), shared }
}
