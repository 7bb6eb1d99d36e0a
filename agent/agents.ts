import { z } from 'zod'
import { type Context, DshError, definePlugin, messageOf } from '../kernel/index.ts'
import { type Agent, type Agents, type Mode, modes, type TurnResult } from '../seams/agent.ts'
import type { Input } from '../seams/events.ts'
import type { Session } from '../seams/session.ts'
import type { Call } from '../seams/tools.ts'

export default definePlugin({
  name: 'agents',
  config: z.strictObject({ mode: z.enum(modes).default('workspace-write') }),
  apply(ctx, config) {
    const create: Agents['create'] = async (session, options = {}) => {
      const model = options.model ?? ctx.get('llm')?.model ?? ''
      let agent: LiveAgent | undefined
      // A plugin of its own, so that what is registered for the agent ends with it.
      const fiber = ctx.scope().plugin({
        name: `agent ${session.header.id}`,
        apply(own) {
          const made = new LiveAgent(own, session, { mode: config.mode, ...options, model }, () => fiber.dispose())
          own.effect(() => () => made.close())
          agent = made
        },
      })
      await fiber.refresh()
      if (!agent) throw fiber.error
      agent.ctx.emit('agent/created', agent)
      return agent
    }
    ctx.provide('agents', { create })
  },
})

const asInput = (input: Input | string): Input => (typeof input === 'string' ? { text: input } : input)

/** An inbox, and the turns that it gives rise to, one at a time. */
class LiveAgent implements Agent {
  readonly ctx: Context
  readonly session: Session
  readonly only: readonly string[] | undefined
  readonly dispose: () => Promise<void>
  parent: Call | undefined
  model: string
  steered = false
  #mode: Mode
  #inbox: Input[] = []
  #turns = 0
  #queue: Promise<unknown> = Promise.resolve()
  #cancel = new AbortController()

  constructor(
    ctx: Context,
    session: Session,
    options: Pick<Agent, 'parent' | 'model' | 'mode' | 'only'>,
    dispose: () => Promise<void>,
  ) {
    this.ctx = ctx
    this.session = session
    this.parent = options.parent
    this.model = options.model
    this.only = options.only
    this.#mode = options.mode
    this.dispose = dispose
  }

  /** Never wider than the parent's is now. */
  get mode(): Mode {
    const above = this.parent?.agent.mode ?? this.#mode
    return modes.indexOf(above) < modes.indexOf(this.#mode) ? above : this.#mode
  }

  set mode(mode: Mode) {
    this.#mode = mode
  }

  get busy(): boolean {
    return this.#turns > 0
  }

  followup(input: Input | string): Promise<TurnResult> {
    return this.#enqueue(() => this.steer(input))
  }

  steer(input: Input | string): void {
    this.inject(input)
    this.steered = true
    if (!this.busy) void this.resume()
  }

  inject(input: Input | string): void {
    this.#inbox.push(asInput(input))
  }

  claim(): Input[] {
    this.steered = false
    return this.#inbox.splice(0)
  }

  resume(): Promise<TurnResult> {
    return this.#enqueue(() => {})
  }

  cancel(): void {
    this.#cancel.abort()
    this.#cancel = new AbortController()
    this.steered = false
  }

  async idle(): Promise<void> {
    while (this.busy) await this.#queue
  }

  async close(): Promise<void> {
    this.steered = false
    this.#cancel.abort()
    await this.idle()
    await this.ctx.parallel('agent/closing', this).finally(() => this.session.close())
  }

  #enqueue(prepare: () => void): Promise<TurnResult> {
    const { signal } = this.#cancel
    this.#turns++
    const result = this.#queue.then(async (): Promise<TurnResult> => {
      if (signal.aborted) return { reason: 'cancelled', text: '' }
      prepare()
      const loop = this.ctx.get('agentLoop')
      if (!loop) throw new DshError('config-invalid', 'No plugin provides agentLoop. Enable the agent-loop row.')
      return loop.turn(this, signal)
    })
    const settled = result.catch(
      (error: unknown): TurnResult => ({ reason: 'error', message: messageOf(error), text: '' }),
    )
    this.#queue = settled.then(({ reason }) => {
      // Steering that came as the turn was closing must not be left waiting.
      if (--this.#turns === 0 && this.steered && reason === 'done') void this.resume()
    })
    return settled
  }
}
