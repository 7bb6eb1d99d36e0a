import { CallTree } from '../../base/call-tree.ts'
import type { CallRecord } from '../../seams/records.ts'
import type { Sessions } from '../../seams/session.ts'
import { readIfThere } from '../changes.ts'
import { type Audit, auditOf, stepsOf } from './audit.ts'

/**
 * What a subagent did for one call of its parent, with its own subagents nested in turn. Its calls keep the step
 * numbers of its own session. There is none if the call started no subagent, or if that session was deleted.
 */
export function subagentAudit(record: CallRecord, sessions: Sessions): Audit | undefined {
  const { session, sessionFrom = 0, result } = record
  const events = session === undefined ? undefined : readIfThere(sessions, session, false)
  if (session === undefined || !events) return undefined
  const tree = new CallTree(events)
  const whole = auditOf(session, tree.roots)
  // A subagent may be given further tasks by later calls.
  const isDuring = ({ id }: { id: number }): boolean =>
    id > sessionFrom && (tree.byId.get(id)?.time ?? 0) <= (result?.time ?? Infinity)
  const during = { session, programs: whole.programs.filter(isDuring), calls: whole.calls.filter(isDuring) }
  return nestSubagents(during, tree, sessions)
}

/** Sets `subagent` on each call of `audit` that started one, and `parent` if `audit` is itself a subagent's. */
export function nestSubagents(audit: Audit, tree: CallTree, sessions: Sessions): Audit {
  audit.parent = sessions.header(audit.session).parent
  for (const call of stepsOf(audit)) {
    const record = tree.byId.get(call.id)
    if (record?.session) call.subagent = subagentAudit(record, sessions)
  }
  return audit
}
