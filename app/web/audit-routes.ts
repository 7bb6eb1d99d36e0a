// The routes that only the inspector and the views of subagents and plugins need.
import type { Context } from 'hono'
import { CallTree } from '../../base/call-tree.ts'
import { netChanges } from '../../base/diff.ts'
import type { CallRecord } from '../../seams/records.ts'
import { collectEffects, interruptedGap } from '../../session/changes.ts'
import { subagentAudit } from '../../session/views/subagents.ts'
import { type Report, reportChange, reportOf } from '../render/audit-report.ts'
import type { Effects } from './api.ts'
import type { Backend } from './backend.ts'

type Request = Context['req']

export function auditing({ pool, setups }: Backend) {
  function subagentReport(record: CallRecord | undefined): Report | null {
    const audit = record && subagentAudit(record, pool.sessions)
    return audit ? reportOf(audit, []) : null
  }

  return {
    'GET /api/sessions/:id/effects'(id: string): Effects {
      const events = pool.events(id)
      const tree = new CallTree(events)
      const { changes, gaps } = collectEffects(events, pool.sessions, tree)
      const subagents: Effects['subagents'] = {}
      for (const record of tree.byId.values()) {
        const report = subagentReport(record)
        if (report) subagents[record.id] = report
      }
      // While a turn runs, the recording of its commands is still open, which looks like an interruption.
      const lasting = pool.peek(id)?.busy ? gaps.filter((gap) => gap !== interruptedGap) : gaps
      return {
        changes: netChanges(changes).map(reportChange),
        gaps: lasting,
        subagents,
        parent: pool.sessions.header(id).parent,
      }
    },
    'GET /api/sessions/:id/subagents/:call': (id: string, request: Request) =>
      subagentReport(new CallTree(pool.events(id)).byId.get(Number(request.param('call')))),
    'GET /api/sessions/:id/parent': (id: string) => pool.sessions.header(pool.sessions.resolve(id)).parent ?? null,
    'GET /api/setup': (_: string, request: Request) => setups.of(request.query('session'), request.query('preset')),
  }
}
