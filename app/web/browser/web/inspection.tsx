import type { VNode } from 'preact'
import { useContext, useMemo } from 'preact/hooks'
import { plural } from '../../../../base/text.ts'
import { auditOf, stepsOf } from '../../../../session/views/audit.ts'
import { type Report, reportOf } from '../../../render/audit-report.ts'
import { replayVerdicts } from '../../../render/replay.ts'
import type { Effects } from '../../api.ts'
import { Inspector } from '../inspector/inspector.tsx'
import type { Address } from '../inspector/stepping.ts'
import { Attempt } from './actions.ts'
import { useLoaded, useThrottled } from './hooks.ts'
import { inspectorLink, readPosition, writePosition } from './position.ts'
import { api, type Live, type ViewProps } from './server.ts'
import { useTicks } from './subagents.tsx'

/** The log alone cannot tell what is still running from what was cut off. */
function reportNow({ id, transcript: { calls }, status }: Live, effects?: Effects): Report {
  const report = reportOf(auditOf(id, calls.roots), [])
  const current = calls.roots.findLast(({ result }) => result)?.id ?? 0
  for (const part of status?.busy ? [...report.programs, ...stepsOf(report)] : [])
    if (part.id > current && !calls.byId.get(part.id)?.result) Object.assign(part, { status: 'running' })
  for (const call of stepsOf(report)) if (call.session) call.subagent = effects?.subagents[call.id]
  return { ...report, changes: effects?.changes ?? [], gaps: effects?.gaps, parent: effects?.parent }
}

async function replay(id: string): Promise<string> {
  const replays = await api('POST /api/sessions/:id/replay', { id })
  const lines = replays.map(
    ({ status, message }, index) => `Program ${index + 1}: ${replayVerdicts[status]}${message ? `\n${message}` : ''}`,
  )
  const diverged = replays.filter(({ status }) => status === 'diverged').length
  const verdict = diverged > 0 ? `${diverged} DIVERGED` : 'none diverged'
  return [`Replayed ${plural(replays.length, 'program')} with no effects: ${verdict}.`, ...lines].join('\n')
}

/** The position is the id of a call or a program, or `changes`. Without one, the last program is shown. */
function addressOf(report: Report): Address {
  return {
    read() {
      const position = readPosition('inspector', report.session)
      if (position === 'changes') return { section: position }
      const isNamed = ({ id }: { id: number }): boolean => id === Number(position)
      const program = report.programs.find(isNamed) ?? report.programs.at(-1)
      return { step: stepsOf(report).find(isNamed)?.step, section: program?.id }
    },
    write: ({ call, section }) => writePosition('inspector', report.session, call?.id ?? section?.id ?? 'changes'),
  }
}

export function Inspection({ live }: ViewProps): VNode {
  const { id, status, events } = live
  const attempt = useContext(Attempt)
  const version = useThrottled(`${events.length} ${status?.busy}`, events.length > 5000 ? 2000 : 400)
  const ticks = useTicks(Boolean(status?.busy) && events.some(({ type }) => type === 'tool/session'))
  const effects = useLoaded(
    async () => (id ? api('GET /api/sessions/:id/effects', { id }) : undefined),
    [version, ticks],
  ).value
  const report = useMemo(() => reportNow(live, effects), [version, effects])
  if (report.programs.length + report.calls.length === 0)
    return <p class="empty">Once the agent has run a program, you can step through its calls here.</p>
  return (
    <Inspector
      report={report}
      scopeOf={(call) => api('GET /api/sessions/:id/variables/:call', { id, call: call.id })}
      address={addressOf(report)}
      linkTo={inspectorLink}
      actions={
        <button
          type="button"
          title="Run the programs again from the log, with no effects"
          onClick={() => attempt(() => replay(id))}
        >
          Replay
        </button>
      }
    />
  )
}
