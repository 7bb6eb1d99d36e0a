// The page that `dsh audit --html` writes. Its address ends in `#step-12`, `#program-2` or `#changes`. For a subagent,
// the id of its session comes first, as in `#SESSION/step-3`.
import { render, type VNode } from 'preact'
import { useState } from 'preact/hooks'
import { stepsOf } from '../../../session/views/audit.ts'
import type { Scope } from '../../../session/views/scope.ts'
import type { PageData, Report, ReportCall } from '../../render/audit-report.ts'
import { plain } from '../../render/plain.ts'
import { useAddressChange } from './inspector/address.ts'
import { Inspector } from './inspector/inspector.tsx'
import type { Address } from './inspector/stepping.ts'
import './theme.css'

const page: PageData = JSON.parse(document.getElementById('audit-data')?.textContent ?? '')
const root = page.report

/** By session. What a subagent did for several calls of its parent is joined. */
const reports = new Map<string, Report>()
function addReport(report: Report): void {
  const { programs = [], calls = [] } = reports.get(report.session) ?? {}
  reports.set(report.session, {
    ...report,
    programs: [...programs, ...report.programs],
    calls: [...calls, ...report.calls],
  })
  for (const { subagent } of stepsOf(report)) if (subagent) addReport(subagent)
}
addReport(root)

const reportInAddress = (): Report => reports.get(location.hash.slice(1).split('/')[0] ?? '') ?? root
const hashOf = (session: string, position: string): string =>
  session === root.session ? `#${position}` : `#${session}/${position}`

function linkTo(session: string, call?: number): string | undefined {
  const report = reports.get(session)
  if (!report) return undefined
  const step = stepsOf(report).find(({ id }) => id === call)?.step
  return hashOf(session, step ? `step-${step}` : 'program-1')
}

function addressOf(report: Report): Address {
  return {
    read() {
      const [, kind, number] = /(step|program|changes)-?(\d*)$/.exec(location.hash) ?? []
      if (kind === 'changes') return { section: 'changes' }
      if (kind === 'program') return { section: report.programs[Number(number) - 1]?.id }
      return { step: Number(number) || page.firstStep }
    },
    write({ call, section }) {
      if (reportInAddress().session !== report.session) return
      const program = report.programs.findIndex(({ id }) => id === section?.id) + 1
      const position = call ? `step-${call.step}` : section ? `program-${program}` : 'changes'
      history.replaceState(null, '', hashOf(report.session, position))
    },
  }
}

async function scopeOf(session: string, { step }: ReportCall): Promise<Scope> {
  const command = `dsh audit ${session} --step ${step}`
  const held = session === root.session ? page.scopes[step] : undefined
  return held ?? { problem: `This page does not hold this call's variables. To see them, run: ${command}` }
}

function MaskingBadge(): VNode {
  const { masking } = page
  if (!page.masked) return <span class="badge denied">Secrets not masked</span>
  return (
    <details class="masking">
      <summary class="badge">{masking?.summary ?? 'Masked'}</summary>
      <p>{masking?.details}</p>
    </details>
  )
}

function Page(): VNode {
  const [report, setReport] = useState(reportInAddress)
  useAddressChange(() => setReport(reportInAddress()))
  return (
    <Inspector
      key={report.session}
      report={report}
      scopeOf={(call) => scopeOf(report.session, call)}
      address={addressOf(report)}
      linkTo={linkTo}
      note={root.filter && plain(root.filter)}
      actions={<MaskingBadge />}
    />
  )
}

document.title = `dsh audit ${root.session}${root.filter ? ' (filtered)' : ''}`
render(<Page />, document.body.appendChild(document.createElement('main')))
