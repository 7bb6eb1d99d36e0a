import type { VNode } from 'preact'
import { useContext, useMemo } from 'preact/hooks'
import { plural } from '../../../../base/text.ts'
import { auditOf, stepsOf } from '../../../../session/views/audit.ts'
import { type Report, reportOf } from '../../../render/audit-report.ts'
import { Inspector } from '../inspector/inspector.tsx'
import { Attempt } from './actions.ts'
import { useLoaded, useThrottled } from './hooks.ts'
import { api, type Live, type ViewProps } from './server.ts'

/** The log alone cannot tell what is still running from what was cut off. */
function reportNow({ id, transcript: { calls }, status }: Live): Report {
  const report = reportOf(auditOf(id, calls.roots), [])
  const current = calls.roots.findLast(({ result }) => result)?.id ?? 0
  for (const part of status?.busy ? [...report.programs, ...stepsOf(report)] : [])
    if (part.id > current && !calls.byId.get(part.id)?.result) Object.assign(part, { status: 'running' })
  return report
}

async function replay(id: string): Promise<string> {
  const replays = await api('POST /api/sessions/:id/replay', { id })
  const same = replays.filter(({ status }) => status === 'same').length
  const others = replays.flatMap(({ status, line, message }, index) =>
    status === 'same' ? [] : [`Program ${index + 1}: ${status}${line ? ` at line ${line}` : ''}. ${message ?? ''}`],
  )
  return [`${same} of ${plural(replays.length, 'program')} replayed the same, with no effects.`, ...others].join('\n')
}

export function Inspection({ live, at }: ViewProps): VNode {
  const { id, status, events } = live
  const attempt = useContext(Attempt)
  const version = useThrottled(`${events.length} ${status?.busy}`, events.length > 5000 ? 2000 : 400)
  const calls = useMemo(() => reportNow(live), [version])
  const steps = useMemo(() => stepsOf(calls), [calls])
  const changes = useLoaded(async () => (id ? api('GET /api/sessions/:id/changes', { id }) : []), [version]).value
  const report = useMemo(() => ({ ...calls, changes: changes ?? [] }), [calls, changes])
  if (report.programs.length + steps.length === 0)
    return <p class="empty">Once the agent has run a program, you can step through its calls here.</p>
  const wanted = at || (report.programs.at(-1)?.id ?? 0)
  return (
    <Inspector
      report={report}
      scopeOf={(call) => api('GET /api/sessions/:id/variables/:call', { id, call: call.id })}
      firstSection={report.programs.find((program) => program.id === wanted)?.id}
      firstStep={steps.find((call) => call.id === wanted)?.step}
      onStep={(step) => history.replaceState(null, '', `#/inspector/${id}/${steps[step - 1]?.id}`)}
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
