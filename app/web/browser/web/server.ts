// Talks to `dsh web`.
import { useEffect, useMemo, useState } from 'preact/hooks'
import type { SessionEvent } from '../../../../seams/events.ts'
import { type Item, Transcript } from '../../../../session/views/transcript.ts'
import type { Routes, Status, Update, Workspace } from '../../api.ts'

const drawEveryMs = 50
const retryMs = 1000
const pollMs = 400
/** A browser opens six connections to a server for all its tabs. Only so many tabs hold one, and the others poll. */
const streamingTabs = 3

/** The server answered, and said no. */
class Refusal extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

async function request(path: string, init: RequestInit): Promise<Response> {
  const headers = { authorization: `Bearer ${localStorage.getItem('token')}`, 'content-type': 'application/json' }
  const response = await fetch(path, { ...init, headers }).catch(() => {
    throw new Error('The server does not answer. Is dsh web still running?')
  })
  if (response.ok) return response
  const { error = `The server answered ${response.status}.` } = await response.json().catch(() => ({}))
  throw new Refusal(response.status, error)
}

/** `params` fill the route's `:names`. The others go in the query. */
export async function api<Route extends keyof Routes>(
  route: Route,
  params: Record<string, string | number> = {},
  body?: Routes[Route][0],
  signal?: AbortSignal,
): Promise<Routes[Route][1]> {
  const [method, pattern = ''] = route.split(' ')
  const path = pattern.replace(/:(\w+)/g, (_, name) => encodeURIComponent(params[name] ?? ''))
  const query = Object.entries(params).flatMap(([name, value]) =>
    pattern.includes(`:${name}`) ? [] : [[name, `${value}`]],
  )
  return (await request(`${path}?${new URLSearchParams(query)}`, { method, body: JSON.stringify(body), signal })).json()
}

async function* updates(query: Record<string, string>, signal: AbortSignal): AsyncGenerator<Update> {
  const { body } = await request(`/api/stream?${new URLSearchParams(query)}`, { signal })
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader()
  let rest = ''
  for (let piece = await reader?.read(); piece?.value !== undefined; piece = await reader?.read()) {
    const lines = piece.value.split('\n')
    lines[0] = rest + lines[0]
    rest = lines.pop() ?? ''
    for (const line of lines) if (/^data: ?\{/.test(line)) yield JSON.parse(line.slice(5))
  }
}

/** Runs `stream` if one of the places for a stream is free, and says whether it did. */
async function withStreamPlace(stream: () => Promise<void>): Promise<boolean> {
  for (let place = 0; place < streamingTabs; place++) {
    const ran = await navigator.locks.request(`stream ${place}`, { ifAvailable: true }, async (lock) => {
      if (lock) await stream()
      return lock !== null
    })
    if (ran) return true
  }
  return false
}

/** What the server has said of the workspace and of one session. It is changed in place. */
export class Live {
  readonly id: string
  readonly events: SessionEvent[] = []
  readonly transcript = new Transcript()
  /** The event that last changed an item, so that the others need not be drawn again. */
  readonly changedAt = new Map<Item, number>()
  workspace?: Workspace
  status?: Status
  /** The sessions, this one or others, that wait for the user. */
  waiting: string[] = []
  /** The undos that have not been taken back, by their `seq`. */
  readonly undos = new Map<number, { from: number; to: number }>()
  #revision = 0
  listVersion = 0
  /** `status` is 0 if the server did not answer. */
  trouble?: { status: number; message: string }

  constructor(id: string) {
    this.id = id
  }

  /** Reconnects until `signal` aborts, each time asking only for what is missing. */
  async follow(signal: AbortSignal, onChange: () => void): Promise<void> {
    const read = async (extra: Record<string, string> = {}): Promise<void> => {
      const query = this.id ? { ...extra, session: this.id, after: `${this.events.at(-1)?.seq ?? 0}` } : extra
      for await (const update of updates(query, signal)) {
        this.#take(update)
        onChange()
      }
    }
    while (!signal.aborted) {
      try {
        while (!(await withStreamPlace(read))) {
          await read({ since: `${this.#revision}` })
          await new Promise((resolve) => setTimeout(resolve, pollMs))
        }
        this.trouble = { status: 0, message: '' }
      } catch (error) {
        this.trouble = error instanceof Refusal ? error : { status: 0, message: '' }
      }
      onChange()
      await new Promise((resolve) => setTimeout(resolve, this.trouble?.status ? 5 * retryMs : retryMs))
    }
  }

  #take(update: Update): void {
    if (this.trouble || 'sessions' in update) this.listVersion++
    this.trouble = undefined
    if ('workspace' in update) this.workspace = update.workspace
    if ('waiting' in update) this.waiting = update.waiting
    if ('revision' in update) this.#revision = update.revision
    if ('status' in update) this.status = update.status
    for (const event of 'events' in update ? update.events : []) {
      if (event.seq <= (this.events.at(-1)?.seq ?? -1)) continue
      this.events.push(event)
      if (event.type === 'undo') this.undos.set(event.seq, event.data)
      if (event.type === 'redo') this.undos.delete(event.data.undo)
      const item = this.transcript.add(event)
      if (item) this.changedAt.set(item, event.seq)
    }
  }
}

export function useLive(id: string): Live {
  const live = useMemo(() => new Live(id), [id])
  const [, draw] = useState({})
  useEffect(() => {
    const left = new AbortController()
    let due = false
    void live.follow(left.signal, () => {
      if (due) return
      due = true
      setTimeout(() => {
        due = false
        draw({})
      }, drawEveryMs)
    })
    return () => left.abort()
  }, [live])
  return live
}

/** What each view is given. `at` is the event that the address names, or 0. */
export interface ViewProps {
  live: Live
  workspace: Workspace
  at: number
}
