import type { VNode } from 'preact'
import { plural } from '../../../../base/text.ts'
import { outcomeOf, stepsOf } from '../../../../session/views/audit.ts'
import type { Report } from '../../../render/audit-report.ts'
import { plain } from '../../../render/plain.ts'
import { subjectOf } from '../../../render/preview.ts'
import { type LinkTo, previewCalls } from './model.ts'
import { Mark } from './pieces.tsx'

/** What a subagent did for one call. Each of its calls leads to that call in the subagent's own session. */
export function SubagentCalls({ report, linkTo }: { report: Report; linkTo: LinkTo }): VNode {
  const calls = stepsOf(report)
  const shown = previewCalls(calls)
  return (
    <div class="subagent">
      <a href={linkTo(report.session, calls[0]?.id)}>
        Subagent {plain(report.session)}, {plural(calls.length, 'call')}
      </a>
      {shown.map((call) => (
        <div key={call.id}>
          <a class="nested" href={linkTo(report.session, call.id)}>
            <Mark status={outcomeOf(call)} /> <b>{plain(call.tool)}</b> <code>{plain(subjectOf(call, 80))}</code>
            {call.failure && <span class="error"> {call.failure}</span>}
          </a>
          {call.subagent && <SubagentCalls report={call.subagent} linkTo={linkTo} />}
        </div>
      ))}
      {calls.length > shown.length && <p class="faint">and {plural(calls.length - shown.length, 'more call')}</p>}
    </div>
  )
}
