import type { VNode } from 'preact'
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { plural } from '../../../../base/text.ts'
import type { SessionEvent } from '../../../../seams/events.ts'
import type { Json } from '../../../../seams/json.ts'
import { plain, plainJson } from '../../../render/plain.ts'
import { previewValue } from '../../../render/preview.ts'
import { Part, Text, Value } from '../inspector/pieces.tsx'
import { useLoaded } from './hooks.ts'
import { api, type ViewProps } from './server.ts'

/** As in the style sheet. */
const rowPx = 26
const moves: Record<string, number> = {
  ArrowUp: -1,
  ArrowDown: 1,
  PageUp: -20,
  PageDown: 20,
  Home: -Infinity,
  End: Infinity,
}

function sourceOf({ type, data }: SessionEvent): string {
  return (type === 'user/message' && data.source) || type.replace(/\/.*/, '')
}

export function Trajectory({ live: { id, events }, at }: ViewProps): VNode {
  const [source, setSource] = useState('')
  const [seq, setSeq] = useState(at)
  const sources = useMemo(() => [...new Set(events.map(sourceOf))].sort(), [events.length])
  const shown = useMemo(() => events.filter((event) => !source || sourceOf(event) === source), [events.length, source])
  const chosen = shown.find((event) => event.seq === seq) ?? shown.find(({ type }) => type === 'step/start') ?? shown[0]
  if (!chosen) return <p class="empty">Every event of a session appears here, with what the model was sent.</p>
  const step = events.findLast((event) => event.seq <= chosen.seq && /^(step|turn)\/start$/.test(event.type))

  function choose(next: number): void {
    setSeq(next)
    history.replaceState(null, '', `#/trajectory/${id}/${next}`)
  }

  return (
    <div class="split">
      <div class="events">
        <header>
          <select aria-label="Source" value={source} onChange={(event) => setSource(event.currentTarget.value)}>
            <option value="">Every source</option>
            {sources.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
          <span class="faint">{plural(shown.length, 'event')}</span>
        </header>
        <Rows key={source} events={shown} chosen={chosen} onChoose={choose} />
      </div>
      <section class="page" aria-label="Chosen event">
        <h2>
          {plain(chosen.type)} <small class="faint">{new Date(chosen.time).toLocaleString()}</small>
        </h2>
        <Value value={chosen.data as Json} />
        {step?.type === 'step/start' && <Request key={step.seq} id={id} step={step} />}
      </section>
    </div>
  )
}

/** Only the rows in sight are drawn. */
function Rows({
  events,
  chosen,
  onChoose,
}: {
  events: SessionEvent[]
  chosen: SessionEvent
  onChoose(seq: number): void
}): VNode {
  const box = useRef<HTMLDivElement>(null)
  const [top, setTop] = useState(0)
  const index = events.indexOf(chosen)
  const first = Math.max(0, Math.floor(top / rowPx) - 10)
  useLayoutEffect(() => {
    const list = box.current
    list?.scrollTo(0, Math.min(index * rowPx, Math.max(list.scrollTop, (index + 1) * rowPx - list.clientHeight)))
  }, [index])

  function onKey(event: KeyboardEvent): void {
    const by = moves[event.key]
    if (!by) return
    event.preventDefault()
    box.current?.focus()
    onChoose(events[Math.max(0, Math.min(events.length - 1, index + by))]?.seq ?? 0)
  }

  return (
    <div
      class="rows"
      role="listbox"
      aria-label="Events"
      tabIndex={0}
      ref={box}
      onKeyDown={onKey}
      onScroll={(event) => setTop(event.currentTarget.scrollTop)}
    >
      <div style={{ height: `${events.length * rowPx}px`, paddingTop: `${first * rowPx}px` }}>
        {events.slice(first, first + Math.ceil(screen.height / rowPx) + 20).map(({ seq, type, data }) => (
          <button
            key={seq}
            type="button"
            role="option"
            tabIndex={-1}
            aria-selected={seq === chosen.seq}
            onClick={() => onChoose(seq)}
          >
            <span class="faint">{seq}</span> <b>{plain(type)}</b>{' '}
            <code class="faint">{plain(previewValue(data as Json, 120))}</code>
          </button>
        ))}
      </div>
    </div>
  )
}

function Request({ id, step }: { id: string; step: SessionEvent<'step/start'> }): VNode {
  const { value, problem } = useLoaded(() => api('GET /api/sessions/:id/requests/:seq', { id, seq: step.seq }), [])
  const [raw, setRaw] = useState(false)
  if (!value) return <p class="faint">{plain(problem ?? 'Loading…')}</p>
  const { system, messages, tools, ...settings } = value
  return (
    <section class="request" aria-label="What the model was sent">
      <h2>
        What the model was sent at step {step.data.step}
        <button type="button" onClick={() => setRaw(!raw)}>
          {raw ? 'Show as text' : 'Show as JSON'}
        </button>
      </h2>
      {raw ? (
        <pre class="said">{plainJson(value, 2)}</pre>
      ) : (
        <>
          <Value value={settings} />
          <Part title="System">
            <Text text={system} />
          </Part>
          <Part title={`Tools (${tools.length})`}>
            <Text text={plainJson(tools, 2)} />
          </Part>
          {messages.map(({ role, ...message }) => (
            <Part title={role}>
              <Value value={message as unknown as Json} />
            </Part>
          ))}
        </>
      )}
    </section>
  )
}
