// The page of `dsh web`. Its address is `#/VIEW/SESSION/EVENT`.

import { isValidElement, render, type VNode } from 'preact'
import { useContext, useEffect, useMemo, useRef, useState } from 'preact/hooks'
import { titleOf } from '../../../../session/views/title.ts'
import { describeUsage } from '../../../../session/views/turn-summary.ts'
import { plain } from '../../../render/plain.ts'
import { Composer, PlanBanner } from './composer.tsx'
import { send } from './send.tsx'
import { offerUndo } from './undo.tsx'
import '../theme.css'
import { Attempt, type Note, onFirstClick } from './actions.ts'
import { Chat } from './chat.tsx'
import { Inspection } from './inspection.tsx'
import { type Live, useLive } from './server.ts'
import { Sidebar } from './sidebar.tsx'
import { ParentLink } from './subagents.tsx'
import { Trajectory } from './trajectory.tsx'
import { Plugins, Sdk } from './workspace.tsx'
import './web.css'

const views = {
  chat: { label: 'Chat', View: Chat },
  inspector: { label: 'Inspector', View: Inspection },
  trajectory: { label: 'Trajectory', View: Trajectory },
  sdk: { label: 'SDK', View: Sdk },
  plugins: { label: 'Plugins', View: Plugins },
}
type ViewName = keyof typeof views

function useRoute(): ReturnType<typeof readRoute> {
  const [, draw] = useState({})
  useEffect(() => addEventListener('hashchange', () => draw({})), [])
  const route = readRoute()
  // An address that names no view is shown as the chat, and is changed to say so.
  if (route.id && !location.hash.startsWith(`#/${route.view}/`)) history.replaceState(null, '', `#/chat/${route.id}`)
  return route
}

function readRoute(): { view: ViewName; id: string; at: number } {
  const [, view = '', id = '', at] = location.hash.split('/')
  return { view: Object.hasOwn(views, view) ? (view as ViewName) : 'chat', id, at: Number(at) || 0 }
}

function pageTitle({ transcript, status, waiting }: Live): string {
  const title = `${plain(titleOf(transcript, status?.forkPoint)) || 'New session'} · dsh`
  if (status?.waiting.length) return `(Waiting for you) ${title}`
  return waiting.length > 0 ? `(Another session waits) ${title}` : title
}

function App(): VNode {
  const { view, id, at } = useRoute()
  const live = useLive(id)
  const [note, setNote] = useState<Note>()
  const [dialog, setDialog] = useState<VNode>()
  const workspace = useRef(live.workspace)
  workspace.current = live.workspace ?? workspace.current
  const { View } = views[view]
  const waiting = live.status?.waiting.length ?? 0
  document.title = pageTitle(live)

  // The work may have gone to another session, as a fork does, so the address is read again.
  const showNote = (text: string, failure?: boolean): void => setNote({ text, failure, session: readRoute().id })

  async function attempt(work: () => Promise<unknown>): Promise<void> {
    setNote(undefined)
    setDialog(undefined)
    await work().then(
      (shown) => (typeof shown === 'string' ? showNote(shown) : isValidElement(shown) && setDialog(shown)),
      (error: Error) => showNote(error.message, true),
    )
  }

  if (live.trouble?.status === 401 || live.trouble?.status === 403) return <Locked />
  const ready = live.workspace && (live.status || !id) ? live.workspace : undefined
  return (
    <Attempt.Provider value={attempt}>
      <Sidebar live={live} onLeave={() => setNote(undefined)} />
      <main>
        <TopBar live={live} view={view} />
        {live.trouble && (
          <p class="banner error" role="alert">
            {plain(live.trouble.message) || 'The server is gone. Trying again… If it has stopped, run dsh web again.'}
          </p>
        )}
        {waiting > 0 && view !== 'chat' && (
          <p class="banner denied" role="alert">
            The agent is waiting for you. <a href={`#/chat/${id}`}>Answer it</a>
          </p>
        )}
        {live.status?.planning && view !== 'chat' && <PlanBanner />}
        {note?.session === id && (
          <div class={note.failure ? 'banner error' : 'banner'} role={note.failure ? 'alert' : 'status'}>
            <pre class="text">{plain(note.text)}</pre>
            <button type="button" onClick={() => setNote(undefined)}>
              Dismiss
            </button>
          </div>
        )}
        {view === 'chat' && live.status?.problem && <ParentLink session={id} />}
        <div class="view" key={id}>
          {ready ? <View live={live} workspace={ready} at={at} /> : !live.trouble && <p class="empty">Loading…</p>}
        </div>
        {view === 'chat' && workspace.current && <Composer live={live} workspace={workspace.current} />}
        {dialog}
      </main>
    </Attempt.Provider>
  )
}

function TopBar({ live, view }: { live: Live; view: ViewName }): VNode {
  const attempt = useContext(Attempt)
  // However often it is pressed, the button makes one fork of what it shows.
  const key = useMemo(() => crypto.randomUUID(), [live, live.transcript.lastEnd])
  const onFork = onFirstClick(() => attempt(() => send(live.id, { text: '/fork', key })))
  const { usage, unpriced, contextTokens } = live.transcript
  const limit = live.status?.contextTokens
  return (
    <header class="top">
      <nav aria-label="Views">
        {Object.entries(views).map(([name, { label }]) => (
          <a key={name} href={`#/${name}/${live.id}`} aria-current={name === view}>
            {label}
          </a>
        ))}
      </nav>
      {usage.inputTokens > 0 && (
        <span class="faint">
          {describeUsage(usage, unpriced)}
          {limit ? ` · ${Math.round((100 * contextTokens) / limit)}% of context` : ''}
        </span>
      )}
      {live.transcript.calls.roots.length > 0 && (
        <button
          type="button"
          title="Revert the last turn's file changes"
          disabled={live.status?.busy}
          onClick={onFirstClick(() => attempt(() => offerUndo(live)))}
        >
          Undo
        </button>
      )}
      {live.transcript.lastEnd && (
        <button type="button" title="Go on in a copy of this session" disabled={live.status?.busy} onClick={onFork}>
          Fork
        </button>
      )}
    </header>
  )
}

function Locked(): VNode {
  return (
    <main class="empty">
      <h1>This page needs its token</h1>
      Open the whole address that <code>dsh web</code> printed. The token changes each time the server starts.
    </main>
  )
}

const token = new URLSearchParams(location.search).get('token')
if (token) {
  localStorage.setItem('token', token)
  history.replaceState(null, '', `/${location.hash}`)
}
render(<App />, document.getElementById('app') ?? document.body)
