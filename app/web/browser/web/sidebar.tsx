import type { VNode } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'
import { age } from '../../../../session/views/summary.ts'
import { plain } from '../../../render/plain.ts'
import { useLoaded, useStored, useThrottled } from './hooks.ts'
import { api, type Live } from './server.ts'

const pageSessions = 100

export function Sidebar({ live, onLeave }: { live: Live; onLeave(): void }): VNode {
  const [typed, setTyped] = useState('')
  const [limit, setLimit] = useState(pageSessions)
  // On a narrow screen the list is folded away until it is asked for.
  const [isUnfolded, setUnfolded] = useState(false)
  useLayoutEffect(() => setUnfolded(false), [live.id])
  const search = useThrottled(typed.trim(), 250)
  const version = useThrottled(`${live.id} ${live.listVersion} ${live.status?.busy}`, 1000)
  const { value: sessions } = useLoaded(
    () => api('GET /api/sessions', { search, limit: limit + 1 }),
    [search, version, limit],
  )
  return (
    <aside class="sidebar">
      <button type="button" class="skip" onClick={() => document.querySelector<HTMLElement>('main a')?.focus()}>
        Skip the sessions
      </button>
      <header>
        <b>dsh</b>
        <button type="button" class="unfold" aria-expanded={isUnfolded} onClick={() => setUnfolded(!isUnfolded)}>
          Sessions {live.waiting.some((id) => id !== live.id) && <span class="badge waiting">one waits</span>}
        </button>
        <button type="button" class="primary" onClick={() => [onLeave(), location.assign('#/chat/')]}>
          New session
        </button>
      </header>
      <input
        type="search"
        aria-label="Search sessions"
        placeholder="Search sessions"
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <nav aria-label="Sessions">
        {sessions?.slice(0, limit).map(({ id, title, status, updatedAt }) => (
          <a key={id} href={`#/chat/${id}`} title={id} aria-current={id === live.id} onClick={onLeave}>
            <span>{plain(title) || 'Untitled'}</span>
            {live.waiting.includes(id) && <b class="badge waiting">waiting for you</b>}{' '}
            <small class="faint">
              {[age(updatedAt), !/^(ok|done)$/.test(status) && !live.waiting.includes(id) && status]
                .filter(Boolean)
                .join(' · ')}
            </small>
          </a>
        ))}
        {sessions && sessions.length > limit && (
          <button type="button" onClick={() => setLimit(limit + pageSessions)}>
            Show older sessions
          </button>
        )}
        {sessions?.length === 0 && <p class="empty">{search ? 'No session holds that text.' : 'No sessions yet.'}</p>}
      </nav>
      <Theme />
    </aside>
  )
}

function Theme(): VNode {
  const [theme, setTheme] = useStored(localStorage, 'theme')
  useLayoutEffect(() => document.documentElement.style.setProperty('color-scheme', theme), [theme])
  return (
    <select aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
      <option value="">System theme</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  )
}
