import { setTimeout } from 'node:timers/promises'
import type { SSEStreamingApi } from 'hono/streaming'
import type { SessionEvent } from '../../seams/events.ts'
import type { Update } from './api.ts'
import type { Backend } from './backend.ts'
import type { Revisions } from './revisions.ts'

/** Changes within this time go out together. */
const batchMs = 30
const batchEvents = 2000
const maxValueChars = 2 ** 20

/** Sends what the page lacks, and then each change, until the connection ends. Events come from the log, by number. */
export async function streamUpdates(
  backend: Backend,
  stream: SSEStreamingApi,
  id: string | undefined,
  after: number,
  poll?: { since: number; revisions: Revisions },
): Promise<void> {
  const { mask } = backend.harness.service('secrets')
  const send = (update: Update): Promise<void> => stream.writeSSE({ data: mask(JSON.stringify(update)) })
  const revision = poll?.revisions.current
  const isNew = (topic: string): boolean =>
    poll ? poll.revisions.hasChanged(topic === 'session' ? (id ?? '') : topic, poll.since) : topic !== 'sessions'
  const due = new Set(['workspace', 'session', 'sessions'].filter(isNew))
  let waiting: string | undefined
  let wake = (): void => {}
  let [sent, status] = [after, '']
  const mark = (what: string): void => {
    due.add(what)
    wake()
  }
  const onWorkspace = (): void => mark('workspace')
  const onSessions = (): void => mark('sessions')
  const onSession = (changed: string): void => mark(changed === id ? 'session' : 'waiting')

  async function sendSession(session: string): Promise<void> {
    const events = backend.pool.events(session, sent + 1)
    const now = backend.status(session)
    sent += events.length
    for (let at = 0; at < events.length; at += batchEvents)
      await send({ events: events.slice(at, at + batchEvents).map(lighten) })
    if (JSON.stringify(now) !== status) await send({ status: now })
    status = JSON.stringify(now)
  }

  backend.on('workspace', onWorkspace)
  backend.pool.on('sessions', onSessions).on('session', onSession)
  stream.onAbort(() => wake())
  const beat = setInterval(() => mark('beat'), 15_000)
  try {
    while (!stream.aborted) {
      if (id) backend.pool.touch(id)
      if (due.delete('beat')) await stream.write(':\n\n')
      // A key that was entered changes the status too.
      if (due.has('workspace')) due.add('session')
      if (due.delete('workspace')) await send({ workspace: await backend.workspace() })
      if (due.delete('session') && id) await sendSession(id)
      if (due.delete('sessions')) await send({ sessions: true })
      due.delete('waiting')
      const asking = backend.pool.waiting()
      if (asking.join() !== waiting) await send({ waiting: asking })
      waiting = asking.join()
      if (revision) return await send({ revision })
      if (due.size === 0 && !stream.aborted) {
        await new Promise<void>((resolve) => {
          wake = resolve
        })
      }
      await setTimeout(batchMs)
    }
  } finally {
    clearInterval(beat)
    backend.off('workspace', onWorkspace)
    backend.pool.off('sessions', onSessions).off('session', onSession)
  }
}

function lighten(event: SessionEvent): SessionEvent {
  const size = 'value' in event.data ? (JSON.stringify(event.data.value)?.length ?? 0) : 0
  if (size <= maxValueChars) return event
  return {
    ...event,
    data: { ...event.data, value: `(${size} characters, too large for the page. See dsh audit --step or dsh log.)` },
  } as SessionEvent
}
