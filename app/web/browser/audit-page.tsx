// The page that `dsh audit --html` writes.
import { render } from 'preact'
import type { Scope } from '../../../session/views/scope.ts'
import type { PageData, ReportCall } from '../../render/audit-report.ts'
import { Inspector } from './inspector/inspector.tsx'
import './theme.css'

const { report, scopes, masked, firstStep }: PageData = JSON.parse(
  document.getElementById('audit-data')?.textContent ?? '',
)

async function scopeOf({ step }: ReportCall): Promise<Scope> {
  const command = `dsh audit ${report.session} --step ${step}`
  return scopes[step] ?? { problem: `This page does not hold this call's variables. To see them, run: ${command}` }
}

document.title = `dsh audit ${report.session}`
render(
  <Inspector
    report={report}
    scopeOf={scopeOf}
    firstStep={Number(/^#step-(\d+)$/.exec(location.hash)?.[1]) || firstStep}
    onStep={(step) => history.replaceState(null, '', `#step-${step}`)}
    actions={<span class={masked ? 'badge' : 'badge denied'}>{masked ? 'Secrets masked' : 'Secrets not masked'}</span>}
  />,
  document.body.appendChild(document.createElement('main')),
)
