import { z } from 'zod'
import { type Disposer, DshError, definePlugin } from '../../kernel/index.ts'
import type { SubagentProvider } from '../../seams/subagents.ts'
import { offerFollowUps } from './follow-ups.ts'
import { Slots } from './slots.ts'
import { subagentTool } from './tool.ts'

export default definePlugin({
  name: 'subagents',
  inject: ['tools'],
  config: z.strictObject({
    /** How many children work at once, at each depth. */
    concurrency: z.int().min(1).default(8),
    /** How many levels of children there may be. */
    maxDepth: z.int().min(1).max(7).default(3),
  }),
  apply(ctx, { concurrency, maxDepth }) {
    const providers = new Map<string, SubagentProvider>()
    const children = new Slots(concurrency)
    const commands = new Slots(1)
    let withdraw: Disposer | undefined
    let live = true

    /** The declaration names the providers, so it is made anew when they change. */
    function offer(): void {
      void withdraw?.()
      if (!live || providers.size === 0) return
      withdraw = ctx.tools.register(ctx, subagentTool(new Map(providers), children, maxDepth))
    }

    ctx.provide('subagents', {
      get: (name) => providers.get(name),
      register: (owner, name, provider) =>
        owner.effect(() => {
          if (providers.has(name))
            throw new DshError('config-invalid', `There are two subagent providers named ${name}.`)
          providers.set(name, provider)
          offer()
          return () => {
            providers.delete(name)
            offer()
          }
        }),
    })
    ctx.effect(() => () => {
      live = false
    })
    offerFollowUps(ctx, providers, children)

    // Children share the workspace. Their commands take turns, so that each change is logged by the child that made it.
    ctx.on(
      'tools/execute',
      (call, next) =>
        call.agent.parent && call.tool.access?.(call.args).command !== undefined ? commands.run(call, 0, next) : next(),
      { first: true },
    )
  },
})
