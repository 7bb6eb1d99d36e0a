import { z } from 'zod'
import { canAsk, rootOf } from '../../base/calls.ts'
import { lastOf } from '../../base/events.ts'
import { type Disposer, DshError, definePlugin, type Injected, type Plugin } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type {} from '../../seams/commands.ts'
import type { Decision } from '../../seams/events.ts'
import type { Call } from '../../seams/tools.ts'

const toolName = 'exit_plan_mode'
const guidance = `Plan mode is on: nothing can be changed until the user approves a plan. Investigate, then give your plan to ${toolName}. If it is refused, revise it.`

export default definePlugin({
  name: 'plan',
  inject: ['tools', 'prompt'],
  config: z.strictObject({ start: z.boolean().default(false) }),
  apply(ctx, { start }) {
    const plans = new Plans(ctx, start)
    ctx.provide('dsh:plan', { isOn: (agent) => plans.isOn(agent) })
    ctx.on('tools/refresh', (agent) => plans.hold(agent))
    ctx.on('agent/pre-step', ({ agent }, next) => {
      plans.record(agent)
      return next()
    })
    // Policy judges after this listener, and a subagent's mode is never wider than its parent's.
    ctx.on('tools/pre-execute', async (call, next) => {
      const { agent } = rootOf(call)
      plans.record(agent)
      const decision = await next()
      const submits = call.name === toolName && plans.isOn(agent) && decision.kind !== 'deny'
      return submits ? { ...decision, ...approvalOf(call) } : decision
    })
    ctx.on('tools/post-execute', ({ call, outcome }, next) => {
      if (outcome.status !== 'denied' || call.decision?.by !== 'mode read-only' || !plans.isOn(call.agent))
        return next()
      const message = `${call.name} was denied: plan mode is read-only until the user approves a plan given to ${toolName}.`
      return next({ call, outcome: { ...outcome, error: { code: 'denied', message } } })
    })
    ctx.prompt.section(ctx, {
      name: 'plan mode',
      order: 81,
      read: (agent) => (plans.isOn(agent) ? { text: guidance } : undefined),
    })
    ctx.plugin(planCommand(plans))
  },
})

/** From a hook, because neither a mode nor an allow rule overrules a hook's question. */
function approvalOf({ agent }: Call): Decision {
  return canAsk(agent)
    ? { kind: 'ask', by: 'plan mode', reason: 'Approving this plan ends plan mode.' }
    : { kind: 'deny', by: 'plan mode', reason: 'There is nobody to approve a plan. Give it as your final answer.' }
}

function planCommand(plans: Plans): Plugin {
  return definePlugin({
    name: 'plan-command',
    inject: ['commands'],
    apply(ctx) {
      ctx.commands.register(ctx, {
        name: 'plan',
        description: 'stay read-only until you approve a plan; /plan off ends that',
        idle: true,
        async run(args, { agent }) {
          if (!['', 'on', 'off'].includes(args)) throw new DshError('usage', 'Expected /plan or /plan off.')
          await plans.set(agent, args !== 'off')
          const on = 'Plan mode is on: nothing changes until you approve a plan.'
          return { text: args === 'off' ? `Plan mode is off. The mode is ${agent.mode}.` : on }
        },
      })
    },
  })
}

/** Keeps each planning agent read-only. Its own mode stays as it is, and applies again afterwards. */
class Plans {
  readonly #ctx: Injected<'tools'>
  readonly #start: boolean
  readonly #wanted = new WeakMap<Agent, boolean>()
  readonly #held = new Map<Agent, { liftLimit(): void; withdrawTool: Disposer }>()

  constructor(ctx: Injected<'tools'>, start: boolean) {
    this.#ctx = ctx
    this.#start = start
    // If this plugin is reloaded, the next one finds in the log which agents are planning.
    ctx.effect(() => async () => {
      for (const agent of this.#held.keys()) await this.#release(agent)
    })
    ctx.on('agent/closing', (agent) => void this.#held.delete(agent))
  }

  isOn(agent: Agent): boolean {
    if (agent.parent) return false
    if (!this.#wanted.has(agent)) this.#wanted.set(agent, this.#start || logged(agent))
    return this.#wanted.get(agent) === true
  }

  hold(agent: Agent): void {
    if (!this.isOn(agent) || this.#held.has(agent)) return
    this.#held.set(agent, { withdrawTool: this.#offerTool(agent), liftLimit: agent.limitMode('read-only') })
  }

  /** Apart from `hold`, so that merely listing the tools starts no log. */
  record(agent: Agent): void {
    this.hold(agent)
    if (this.isOn(agent) && !logged(agent)) agent.session.append('plan/mode', { on: true })
  }

  async set(agent: Agent, on: boolean): Promise<void> {
    if (on !== logged(agent)) agent.session.append('plan/mode', { on })
    this.#wanted.set(agent, on)
    if (on) this.hold(agent)
    else await this.#release(agent)
  }

  async #release(agent: Agent): Promise<void> {
    const held = this.#held.get(agent)
    this.#held.delete(agent)
    held?.liftLimit()
    await held?.withdrawTool()
  }

  #offerTool(agent: Agent): Disposer {
    return this.#ctx.tools.register(agent.ctx, {
      name: toolName,
      description: 'Put your plan, in Markdown, to the user. It returns if they approve, and you may then act.',
      input: z.object({ plan: z.string().trim().min(1) }),
      output: z.object({ mode: z.string() }),
      access: () => ({ harmless: true, once: true }),
      recover: async () => 'again' as const,
      run: async () => {
        await this.set(agent, false)
        return { mode: agent.mode }
      },
    })
  }
}

function logged({ session }: Agent): boolean {
  return lastOf(session.history, 'plan/mode')?.data.on ?? false
}
