import pLimit, { type LimitFunction } from 'p-limit'
import { z } from 'zod'
import { allOf } from '../../base/events.ts'
import { type Disposer, DshError, type Injected } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type { Delivery, SubagentProvider } from '../../seams/subagents.ts'
import type { Call } from '../../seams/tools.ts'
import { depthOf, type Slots } from './slots.ts'

/** The messages on their way to one child, which takes them in order. */
interface Mailbox {
  queue: LimitFunction
  pending: Set<AbortController>
}

/** The providers of an agent's continuable children, by id. A fork does not own those of its original. */
function keptBy({ session: { header, history } }: Agent): Map<string, string> {
  const own = allOf(history, 'subagent/kept').filter(({ seq }) => seq > (header.forkedFrom?.seq ?? 0))
  return new Map(own.map(({ data }) => [data.id, data.provider]))
}

export function keep(agent: Agent, id: string, provider: string): void {
  if (!keptBy(agent).has(id)) agent.session.append('subagent/kept', { id, provider })
}

/** Gives an agent the tools for continuable children once it has one. */
export function offerFollowUps(
  ctx: Injected<'tools'>,
  providers: ReadonlyMap<string, SubagentProvider>,
  slots: Slots,
): void {
  const offered = new WeakSet<Agent>()
  function offer(agent: Agent): void {
    if (offered.has(agent) || keptBy(agent).size === 0) return
    offered.add(agent)
    const disposers = register(ctx, agent, providers, slots)
    const withdraw = ctx.effect(() => async () => void (await Promise.all(disposers.map((dispose) => dispose()))))
    agent.ctx.effect(() => withdraw)
  }
  ctx.on('agent/created', offer)
  ctx.on('tools/refresh', offer)
}

function register(
  { tools }: Injected<'tools'>,
  agent: Agent,
  providers: ReadonlyMap<string, SubagentProvider>,
  slots: Slots,
): Disposer[] {
  const mailboxes = new Map<string, Mailbox>()

  async function send(id: string, message: string, call: Call): Promise<Delivery> {
    const name = providerOf(agent, id)
    const provider = providers.get(name)
    const deliver = provider?.send?.bind(provider)
    if (!deliver)
      throw new DshError('config-invalid', `Subagent ${id} needs the provider ${name}, which is not enabled.`)
    const mailbox = mailboxes.get(id) ?? { queue: pLimit(1), pending: new Set() }
    const interrupt = new AbortController()
    mailboxes.set(id, mailbox)
    mailbox.pending.add(interrupt)
    return mailbox
      .queue(() => slots.run(call, depthOf(agent), () => deliver(id, message, call, interrupt.signal)))
      .finally(() => mailbox.pending.delete(interrupt))
  }

  return [
    tools.register(agent.ctx, {
      name: 'subagent_send',
      description: 'Sends a continuable subagent a message, and waits for its answer.',
      input: z.object({ id: z.string(), message: z.string().regex(/\S/, 'It must not be empty.') }),
      output: z.object({
        id: z.string(),
        text: z.string(),
        output: z.any().optional(),
        interrupted: z.boolean().optional(),
      }),
      composite: true,
      overlap: true,
      run: ({ id, message }, { call }) => send(id, message, call),
    }),
    tools.register(agent.ctx, {
      name: 'subagent_interrupt',
      description: 'Ends the subagent_send calls that wait for this subagent. It still takes later messages.',
      input: z.object({ id: z.string() }),
      output: z.object({ interrupted: z.boolean() }),
      composite: true,
      overlap: true,
      run({ id }) {
        providerOf(agent, id)
        const pending = [...(mailboxes.get(id)?.pending ?? [])]
        for (const interrupt of pending) interrupt.abort()
        return { interrupted: pending.length > 0 }
      },
    }),
  ]
}

function providerOf(agent: Agent, id: string): string {
  const kept = keptBy(agent)
  const name = kept.get(id)
  if (name !== undefined) return name
  throw new DshError(
    'subagent-unknown',
    `${id} is not one of your continuable subagents: ${[...kept.keys()].join(', ')}.`,
  )
}
