// What a session is waiting for, and the processes that it has running.
import type { VNode } from 'preact'
import { useContext, useEffect, useState } from 'preact/hooks'
import type { RunningProcess } from '../../../../session/processes.ts'
import type { Wait } from '../../../../session/waits.ts'
import { plain } from '../../../render/plain.ts'
import { Text } from '../inspector/pieces.tsx'
import { Attempt, onFirstClick } from './actions.ts'
import { api } from './server.ts'

/** It is hidden from screen readers, which would read out every second. */
function Elapsed({ since }: { since: number }): VNode {
  const [, draw] = useState({})
  useEffect(() => {
    const timer = setInterval(() => draw({}), 1000)
    return () => clearInterval(timer)
  }, [])
  const seconds = Math.max(0, Math.floor((Date.now() - since) / 1000))
  return (
    <span class="faint" aria-hidden="true">
      {seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`}
    </span>
  )
}

export function Waiting({ wait }: { wait?: Wait }): VNode {
  return (
    <p class="working">
      {wait ? `Waiting for ${plain(wait.what)}…` : 'Working…'} {wait && <Elapsed since={wait.since} />}
    </p>
  )
}

/** A command shows its output as it comes, and a tool its progress. A job or a terminal shows it on request. */
export function Running({ session, running }: { session: string; running: RunningProcess[] }): VNode {
  const attempt = useContext(Attempt)
  const stop = (process: string): Promise<void> =>
    attempt(() => api('POST /api/sessions/:id/stop', { id: session }, { process }))
  return (
    <section class="processes" aria-label="Running">
      {running.map(({ id, kind, command, since, tail }) => (
        <div key={id}>
          <details open={kind === 'command' || kind === 'tool'}>
            <summary>
              <span class="badge running">{kind}</span> <code>{plain(command.slice(0, 200))}</code>{' '}
              <Elapsed since={since} />
            </summary>
            <Text text={tail.split('\n').slice(-8).join('\n') || 'No output yet.'} />
          </details>
          {kind !== 'tool' && (
            <button type="button" aria-label={`Stop ${id}`} onClick={onFirstClick(() => stop(id))}>
              Stop
            </button>
          )}
        </div>
      ))}
    </section>
  )
}
