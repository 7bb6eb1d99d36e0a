import type { VNode } from 'preact'
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { plural } from '../../../../base/text.ts'
import { duration, outcomeOf, tally } from '../../../../session/views/audit.ts'
import type { ReportCall } from '../../../render/audit-report.ts'
import { plain } from '../../../render/plain.ts'
import { subjectOf } from '../../../render/preview.ts'
import { endOf, type LinkTo, type Row, rowsOf } from './model.ts'
import { Mark } from './pieces.tsx'

/** As in the style sheet. */
const rowPx = 28
const spareRows = 10

type Span = [from: number, to: number]

interface Props {
  calls: ReportCall[]
  step?: number
  onChoose(step: number): void
  linkTo: LinkTo
}

function spanOf(calls: ReportCall[]): Span {
  const from = calls[0]?.calledAt ?? 0
  return [from, calls.reduce((latest, call) => Math.max(latest, endOf(call)), from)]
}

/** Only the rows in sight are drawn. */
export function Timeline({ calls, step, onChoose, linkTo }: Props): VNode {
  const box = useRef<HTMLDivElement>(null)
  const [opened, setOpened] = useState<ReadonlySet<number>>(new Set())
  const [top, setTop] = useState(0)
  const rows = useMemo(() => rowsOf(calls, opened, step), [calls, opened, step])
  const whole = useMemo(() => spanOf(calls), [calls])
  useLayoutEffect(() => {
    const list = box.current
    const at = rows.findIndex((row) => !row.loop && !row.session && row.call.step === step) * rowPx
    if (!list) return
    if (at >= 0) list.scrollTop = Math.min(at, Math.max(list.scrollTop, at + rowPx - list.clientHeight))
    if (at >= 0 && list.contains(document.activeElement)) list.focus()
    setTop(list.scrollTop)
  }, [step, calls.length])

  const toggle = (first: number): void =>
    setOpened(new Set(opened.has(first) ? [...opened].filter((one) => one !== first) : [...opened, first]))
  const first = Math.max(0, Math.floor(top / rowPx) - spareRows)
  const inSight = rows.slice(first, first + Math.ceil(screen.height / rowPx) + 2 * spareRows)
  return (
    <>
      <div class="row axis" aria-hidden="true">
        <span>Call</span>
        <span>Line</span>
        <span class="scale">
          <span>0</span>
          <span>{duration(whole[1] - whole[0])}</span>
        </span>
        <span>Took</span>
      </div>
      <section
        class="timeline"
        aria-label="Calls"
        tabIndex={-1}
        ref={box}
        onScroll={(event) => setTop(event.currentTarget.scrollTop)}
      >
        <div style={{ height: `${rows.length * rowPx}px`, paddingTop: `${first * rowPx}px` }}>
          {inSight.map((row) =>
            row.loop ? (
              <LoopRow key={-row.call.step} row={row} calls={row.loop.calls} whole={whole} onClick={toggle} />
            ) : row.session ? (
              <a
                key={`${row.session} ${row.call.id}`}
                class="row nested"
                href={linkTo(row.session, row.call.id)}
                title="Open this call of the subagent"
              >
                <CallCells row={row} whole={whole} />
              </a>
            ) : (
              <CallRow key={row.call.step} row={row} chosen={row.call.step === step} whole={whole} onClick={onChoose} />
            ),
          )}
        </div>
      </section>
    </>
  )
}

interface RowProps {
  row: Row
  whole: Span
  onClick(step: number): void
}

function CallRow({ row, chosen, whole, onClick }: RowProps & { chosen: boolean }): VNode {
  return (
    <button
      type="button"
      class="row call"
      aria-current={chosen}
      tabIndex={chosen ? 0 : -1}
      onClick={() => onClick(row.call.step)}
    >
      <CallCells row={row} whole={whole} />
    </button>
  )
}

function CallCells({ row: { call, depth, session }, whole }: Omit<RowProps, 'onClick'>): VNode {
  const startedAt = call.startedAt ?? call.calledAt
  return (
    <>
      <span class="what" style={{ paddingLeft: `${depth * 16}px` }}>
        <Mark status={outcomeOf(call)} /> <span class="faint">{session ? '↳' : call.step}</span>{' '}
        <b>{plain(call.tool)}</b> <code>{plain(subjectOf(call, 80))}</code>
      </span>
      <span class="faint">{call.line || ''}</span>
      <span class="track">
        {startedAt > call.calledAt && <Bar tone="waiting" span={[call.calledAt, startedAt]} whole={whole} />}
        <Bar tone={outcomeOf(call)} span={[startedAt, endOf(call)]} whole={whole} />
      </span>
      <span class="faint">{call.durationMs === undefined ? '' : duration(call.durationMs)}</span>
    </>
  )
}

function LoopRow({ row: { call, depth, open }, calls, whole, onClick }: RowProps & { calls: ReportCall[] }): VNode {
  const [span, summary] = useMemo(() => [spanOf(calls), plain(tally(calls))] as const, [calls])
  return (
    <button type="button" class="row loop" aria-expanded={open} title={summary} onClick={() => onClick(call.step)}>
      <span class="what" style={{ paddingLeft: `${depth * 16}px` }}>
        <span class="mark">{open ? '▾' : '▸'}</span> <b>{plural(calls.length, 'call')}</b>{' '}
        <span class="faint">{summary}</span>
      </span>
      <span class="faint">{call.line || ''}</span>
      <span class="track">
        <Bar tone="many" span={span} whole={whole} />
      </span>
      <span class="faint">{duration(span[1] - span[0])}</span>
    </button>
  )
}

function Bar({ tone, span, whole }: { tone: string; span: Span; whole: Span }): VNode {
  const share = (ms: number): string => `${(100 * ms) / Math.max(1, whole[1] - whole[0])}%`
  return <i class={tone} style={{ left: share(span[0] - whole[0]), width: share(span[1] - span[0]) }} />
}
