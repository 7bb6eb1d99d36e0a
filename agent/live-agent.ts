import pLimit from 'p-limit'
import { narrowest } from '../base/modes.ts'
import { type Context, DshError, messageOf } from '../kernel/index.ts'
import type { Agent, Mode, PendingMessage, TurnOptions, TurnResult } from '../seams/agent.ts'
import type { Input } from '../seams/events.ts'
import type { Session } from '../seams/session.ts'
import type { Call } from '../seams/tools.ts'
import { type Entry, Inbox } from './inbox.ts'

const asInput = (input: Input | string): Input => (typeof input === 'string' ? { text: input } : input)
const cancelled: TurnResult = { reason: 'cancelled', text: '' }
const failed = (error: unknown): TurnResult => ({ reason: 'error', message: messageOf(error), text: '' })

/** An inbox, and the turns that it gives rise to, one at a time. */
export class LiveAgent implements Agent {
  readonly ctx: Context
  readonly session: Session
  readonly only: readonly string[] | undefined
  readonly dispose: () => Promise<void>
  parent: Call | undefined
  model: string
  ownMode: Mode
  /** The log's events are sent outside any agent's scope, so only a listener of this context hears them. */
  readonly #outer: Context
  readonly #limits = new Set<{ mode: Mode }>()
  readonly #inbox: Inbox
  readonly #oneAtATime = pLimit(1)
  /** The turn that is under way, and those that wait. */
  readonly #turns = new Set<Promise<TurnResult>>()
  #cancel = new AbortController()

  constructor(
    { own, outer }: { own: Context; outer: Context },
    session: Session,
    options: Pick<Agent, 'parent' | 'model' | 'mode' | 'only'>,
    dispose: () => Promise<void>,
  ) {
    this.ctx = own
    this.#outer = outer
    this.session = session
    this.parent = options.parent
    this.model = options.model
    this.only = options.only
    this.ownMode = options.mode
    this.dispose = dispose
    this.#inbox = new Inbox(session)
  }

  get mode(): Mode {
    const limits = [...this.#limits].map(({ mode }) => mode)
    return narrowest(this.ownMode, this.parent?.agent.mode ?? this.ownMode, ...limits)
  }

  set mode(mode: Mode) {
    this.ownMode = mode
  }

  get busy(): boolean {
    return this.#turns.size > 0
  }

  get steered(): boolean {
    return this.#inbox.steered
  }

  get hasInput(): boolean {
    return this.#inbox.hasInput
  }

  get pending(): PendingMessage[] {
    return this.#inbox.pending
  }

  limitMode(mode: Mode): () => void {
    const limit = { mode }
    this.#limits.add(limit)
    return () => void this.#limits.delete(limit)
  }

  async followup(input: Input | string, options: TurnOptions = {}): Promise<TurnResult> {
    const { signal } = options
    if (signal?.aborted) return cancelled
    let entry: Entry
    try {
      entry = this.#inbox.add('queue', asInput(input), this.busy)
    } catch (error) {
      return failed(error)
    }
    const turn = this.#planTurn(entry, options)
    return signal ? this.#unlessWithdrawn(turn, entry, signal) : turn
  }

  steer(input: Input | string): void {
    this.#inbox.add('steer', asInput(input), this.busy)
    if (!this.busy) void this.resume()
  }

  inject(input: Input | string): void {
    this.#inbox.add('inject', asInput(input), false)
  }

  claim(): Input[] {
    return this.#inbox.claim()
  }

  withdraw(): Input[] {
    return this.#inbox.withdraw(({ kind }) => kind !== 'inject')
  }

  resume(options: TurnOptions = {}): Promise<TurnResult> {
    return this.#planTurn(undefined, options)
  }

  cancel(): void {
    this.#cancel.abort()
    this.#cancel = new AbortController()
    this.#inbox.demoteSteering()
    this.#inbox.withdraw(({ kind }) => kind === 'queue')
  }

  async idle(): Promise<void> {
    while (this.busy) await Promise.all(this.#turns)
  }

  /** Unlike `cancel`, this withdraws nothing: messages that wait are still there when the session is opened again. */
  async close(): Promise<void> {
    this.#cancel.abort()
    await this.idle()
    await this.ctx.parallel('agent/closing', this).finally(() => this.session.close())
  }

  /** Adds a turn after those that are planned. It answers `entry`, or else goes on from where the log ends. */
  #planTurn(entry: Entry | undefined, { signal: ownSignal, onEvent }: TurnOptions): Promise<TurnResult> {
    const signal = ownSignal ? AbortSignal.any([this.#cancel.signal, ownSignal]) : this.#cancel.signal
    const turn: Promise<TurnResult> = this.#oneAtATime(async () => {
      const stopTelling =
        onEvent &&
        this.#outer.on('session/event', (event, from) => (from === this.session ? onEvent(event) : undefined))
      const result = await this.#runTurn(entry, signal).catch(failed)
      void stopTelling?.()
      this.#turns.delete(turn)
      // Steering that came as the turn was closing must not be left waiting.
      if (!this.busy && this.steered && result.reason === 'done') void this.resume()
      return result
    })
    this.#turns.add(turn)
    return turn
  }

  async #runTurn(entry: Entry | undefined, signal: AbortSignal): Promise<TurnResult> {
    if (signal.aborted || (entry && !this.#inbox.has(entry))) return cancelled
    const loop = this.ctx.get('agentLoop')
    if (!loop) throw new DshError('config-invalid', 'No plugin provides agentLoop. Enable the agent-loop row.')
    if (entry) entry.kind = 'steer'
    return loop.turn(this, signal)
  }

  /** A turn that is aborted while it waits ends at once, without waiting for the turns before it. */
  #unlessWithdrawn(turn: Promise<TurnResult>, entry: Entry, signal: AbortSignal): Promise<TurnResult> {
    return new Promise((resolve) => {
      const withdraw = (): void => {
        const wasWaiting = entry.kind === 'queue'
        try {
          this.#inbox.withdraw((other) => other === entry)
          if (wasWaiting) resolve(cancelled)
        } catch (error) {
          resolve(failed(error))
        }
      }
      signal.addEventListener('abort', withdraw, { once: true })
      void turn.then((result) => {
        signal.removeEventListener('abort', withdraw)
        resolve(result)
      })
    })
  }
}
