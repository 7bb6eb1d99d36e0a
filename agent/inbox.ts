import { waitingMessages } from '../base/waiting-messages.ts'
import type { PendingMessage } from '../seams/agent.ts'
import type { Input } from '../seams/events.ts'
import type { Session } from '../seams/session.ts'

export interface Entry {
  /** `queue` waits for a turn of its own. The others go to the next step, and `steer` also keeps the turn going. */
  kind: 'steer' | 'queue' | 'inject'
  input: Input
  /** The `seq` of its `inbox/added` event, if it had to wait and so was logged. */
  id?: number
  /** It was found in the log, so no turn of this process has been planned for it. */
  restored?: boolean
}

/** The input that an agent has accepted and not yet given to the model. What has to wait is logged at once. */
export class Inbox {
  readonly #session: Session
  #entries: Entry[]

  constructor(session: Session) {
    this.#session = session
    // A subagent that was forked from a session must not answer the messages that wait for that session.
    const found = session.header.parent ? [] : waitingMessages(session.history)
    this.#entries = found.map(({ seq, data: { kind, ...input } }) => ({ kind, input, id: seq, restored: true }))
  }

  get pending(): PendingMessage[] {
    return this.#entries.flatMap(({ kind, input }) => (kind === 'inject' ? [] : { kind, input }))
  }

  get steered(): boolean {
    return this.#entries.some(({ kind }) => kind === 'steer')
  }

  get hasInput(): boolean {
    return this.#entries.some(({ kind }) => kind !== 'queue')
  }

  has(entry: Entry): boolean {
    return this.#entries.includes(entry)
  }

  /** Adding the input of a restored entry again gives that entry a new kind, and does not repeat the message. */
  add(kind: Entry['kind'], input: Input, mustWait: boolean): Entry {
    const restored = this.#entries.find((entry) => entry.restored && entry.input === input)
    if (restored) return Object.assign(restored, { kind, restored: false })
    const entry: Entry = { kind, input }
    if (mustWait && kind !== 'inject') {
      entry.id = this.#session.append('inbox/added', { ...input, kind }).seq
      this.#session.sync()
    }
    this.#entries.push(entry)
    return entry
  }

  /** Takes what waits for the next step. */
  claim(): Input[] {
    return this.#remove(({ kind }) => kind !== 'queue', 'inbox/taken')
  }

  withdraw(matches: (entry: Entry) => boolean): Input[] {
    return this.#remove(matches, 'inbox/withdrawn')
  }

  /** Steering stays for the next step, but does not cause one. */
  demoteSteering(): void {
    for (const entry of this.#entries) if (entry.kind === 'steer') entry.kind = 'inject'
  }

  #remove(matches: (entry: Entry) => boolean, type: 'inbox/taken' | 'inbox/withdrawn'): Input[] {
    const removed = this.#entries.filter(matches)
    this.#entries = this.#entries.filter((entry) => !removed.includes(entry))
    const ids = removed.flatMap(({ id }) => id ?? [])
    if (ids.length > 0) this.#session.append(type, { ids })
    return removed.map(({ input }) => input)
  }
}
