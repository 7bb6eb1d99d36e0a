import type { VNode } from 'preact'
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { lastOf } from '../../../../base/events.ts'
import { plural } from '../../../../base/text.ts'
import type { SessionEvent } from '../../../../seams/events.ts'
import type { Json } from '../../../../seams/json.ts'
import { plain, plainJson } from '../../../render/plain.ts'
import { previewValue } from '../../../render/preview.ts'
import { useAddressChange } from '../inspector/address.ts'
import { useStepKeys } from '../inspector/controls.tsx'
import { Part, Text, Value } from '../inspector/pieces.tsx'
import { useLoaded } from './hooks.ts'
import { readPosition, writePosition } from './position.ts'
import { api, type ViewProps } from './server.ts'

/** As in the style sheet. */
const rowPx = 26

function sourceOf({ type, data }: SessionEvent): string {
  return (type === 'user/message' && data.source) || type.replace(/\/.*/, '')
}

/** The event that stands for the request that `chosen` belongs to, and the words that say which request it is. */
function requestOf(events: SessionEvent[], chosen: SessionEvent): { seq: number; occasion: string } | undefined {
  const earlier = events.filter(({ seq }) => seq <= chosen.seq)
  const turn = `turn ${lastOf(earlier, 'turn/start')?.data.turn ?? 1}`
  const purpose =
    chosen.type === 'context/summary' ? 'summary' : chosen.type === 'usage/extra' ? chosen.data.source : undefined
  const aside = earlier.findLast(
    (event) => event.type === 'request/aside' && (event === chosen || event.data.purpose === purpose),
  )
  if (aside?.type === 'request/aside') return { seq: aside.seq, occasion: `for the ${aside.data.purpose}, in ${turn}` }
  const step = earlier.findLast(({ type }) => type === 'step/start' || type.startsWith('turn/'))
  return step?.type === 'step/start' ? { seq: step.seq, occasion: `in ${turn}, step ${step.data.step}` } : undefined
}

export function Trajectory({ live: { id, events } }: ViewProps): VNode {
  const [source, setSource] = useState('')
  const named = () => ({ seq: Number(readPosition('trajectory', id)) })
  const [wanted, setWanted] = useState(named)
  const choose = (seq: number): void => setWanted({ seq })
  const sources = useMemo(() => [...new Set(events.map(sourceOf))].sort(), [events.length])
  const shown = useMemo(() => events.filter((event) => !source || sourceOf(event) === source), [events.length, source])
  const chosen =
    shown.find((event) => event.seq === wanted.seq) ?? shown.find(({ type }) => type === 'step/start') ?? shown[0]
  const root = useRef<HTMLDivElement>(null)
  useLayoutEffect(() => chosen && writePosition('trajectory', id, chosen.seq), [wanted, chosen?.seq])
  useAddressChange(() => {
    setSource('')
    setWanted(named())
  })
  useStepKeys(root, (by) => {
    const index = chosen ? shown.indexOf(chosen) + by : 0
    choose(shown[Math.max(0, Math.min(shown.length - 1, index))]?.seq ?? 0)
  })
  if (!chosen) return <p class="empty">Every event of a session appears here, with what the model was sent.</p>
  const request = requestOf(events, chosen)

  return (
    <div class="split" ref={root}>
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
        {request && <Request key={request.seq} id={id} {...request} />}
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

  return (
    <div
      class="rows"
      role="listbox"
      aria-label="Events"
      tabIndex={0}
      ref={box}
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

function Request({ id, seq, occasion }: { id: string; seq: number; occasion: string }): VNode {
  const { value, problem } = useLoaded(() => api('GET /api/sessions/:id/requests/:seq', { id, seq }), [])
  const [raw, setRaw] = useState(false)
  if (!value) return <p class="faint">{plain(problem ?? 'Loading…')}</p>
  const { system, messages, tools, ...settings } = value
  return (
    <section class="request" aria-label="What the model was sent">
      <h2>
        What the model was sent {plain(occasion)}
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
