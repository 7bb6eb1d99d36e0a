import type { ComponentChildren, VNode } from 'preact'
import { useMemo, useRef } from 'preact/hooks'
import { plural } from '../../../../base/text.ts'
import type { Report, ReportCall } from '../../../render/audit-report.ts'
import { plain } from '../../../render/plain.ts'
import { Filters, Stepper, useStepKeys } from './controls.tsx'
import { Detail, type ScopeOf, Variables } from './detail.tsx'
import type { LinkTo, Listing, Section } from './model.ts'
import { Ending, Heading, Outline, SessionChanges } from './outline.tsx'
import { Source } from './source.tsx'
import { type Address, type Stepping, useStepping } from './stepping.ts'
import { Timeline } from './timeline.tsx'
import './inspector.css'

export interface InspectorProps {
  /** Pass a new one, as `reportOf` makes, whenever the session has moved on. The choice, the filter and the open loops stay. */
  report: Report
  scopeOf: ScopeOf
  /** Shown at the end of the top bar. */
  actions?: ComponentChildren
  address: Address
  linkTo: LinkTo
  /** Shown under the top bar. */
  note?: string
}

/** Fills its parent, and takes its colours from theme.css. */
export function Inspector({ report, scopeOf, actions, address, linkTo, note }: InspectorProps): VNode {
  const root = useRef<HTMLDivElement>(null)
  const stepping = useStepping(report, address)
  const { sections, places, kept, section } = stepping
  const tools = useMemo(() => [...new Set([...places.values()].map(({ call }) => call.tool))].sort(), [places])
  const parentLink = report.parent && linkTo(report.parent.session, report.parent.call)
  useStepKeys(root, stepping.move)
  return (
    <div class="inspector" ref={root}>
      <header class="bar">
        <h1>
          Session <code>{report.session}</code>
        </h1>
        <span class="faint">
          {plural(report.programs.length, 'program')} · {plural(places.size, 'call')}
        </span>
        {parentLink && <a href={parentLink}>↑ The call that started this subagent</a>}
        <div class="actions">{actions}</div>
      </header>
      {[note, ...(report.gaps ?? [])].filter(Boolean).map((text) => (
        <p key={text} class="note denied" role="note">
          {plain(text ?? '')}
        </p>
      ))}
      <div class="panes">
        <Outline sections={sections} kept={kept} current={section} changes={report.changes} onOpen={stepping.open} />
        {section ? (
          <>
            <ProgramPane scopeOf={scopeOf} section={section} stepping={stepping} />
            <CallsPane section={section} stepping={stepping} tools={tools} linkTo={linkTo} />
          </>
        ) : (
          <SessionChanges changes={report.changes} />
        )}
      </div>
    </div>
  )
}

interface PaneProps {
  section: Section
  stepping: Stepping
}

function ProgramPane({
  section,
  stepping: { place, choose, kept, setFilter },
  scopeOf,
}: PaneProps & { scopeOf: ScopeOf }): VNode {
  const { program } = section
  const listing: Listing | undefined = place?.listing ?? program

  function pick(calls: ReportCall[]): void {
    const next = calls[calls.findIndex(({ step }) => step === place?.call.step) + 1] ?? calls[0]
    if (!next) return
    if (!kept.get(section)?.some(({ step }) => step === next.step)) setFilter({ tool: '', status: '', path: '' })
    choose(next.step)
  }

  return (
    <section class="program" aria-label="Program">
      <Heading section={section} />
      {listing?.tool && (
        <p class="note">
          Inside the saved program <code>{plain(listing.tool)}</code>
        </p>
      )}
      {listing ? (
        <Source
          listing={listing}
          line={place?.line}
          errorLine={listing.tool ? undefined : program?.error?.line}
          onPick={pick}
        />
      ) : (
        <p class="empty">The model made these calls itself, without a program.</p>
      )}
      {place?.listing && <Variables key={place.call.id} call={place.call} scopeOf={scopeOf} />}
      {program && <Ending program={program} />}
    </section>
  )
}

function CallsPane({ section, stepping, tools, linkTo }: PaneProps & { tools: string[]; linkTo: LinkTo }): VNode {
  const { place, places, filter } = stepping
  const calls = stepping.kept.get(section) ?? []
  const none =
    section.program?.status === 'refused' ? 'The program was refused, so nothing ran.' : 'The program made no calls.'
  return (
    <div class="calls">
      <header>
        <Filters filter={filter} tools={tools} onChange={stepping.setFilter} />
        <Stepper step={place?.call.step} total={[...places.keys()].at(-1) ?? 0} move={stepping.move} />
      </header>
      {calls.length > 0 ? (
        <Timeline calls={calls} step={place?.call.step} onChoose={stepping.choose} linkTo={linkTo} />
      ) : (
        <p class="empty">{section.calls.length > 0 ? 'No call passes the filter.' : none}</p>
      )}
      {place && <Detail key={place.call.id} place={place} linkTo={linkTo} />}
    </div>
  )
}
