import { z } from 'zod'
import { definePlugin } from '../kernel/index.ts'
import { type Agents, modes } from '../seams/agent.ts'
import { LiveAgent } from './live-agent.ts'

export default definePlugin({
  name: 'agents',
  config: z.strictObject({ mode: z.enum(modes).default('workspace-write') }),
  apply(ctx, config) {
    const create: Agents['create'] = async (session, options = {}) => {
      const model = options.model ?? ctx.get('llm')?.model ?? ''
      const settings = { mode: config.mode, ...options, model }
      let agent: LiveAgent | undefined
      // A plugin of its own, so that what is registered for the agent ends with it.
      const fiber = ctx.scope().plugin({
        name: `agent ${session.header.id}`,
        apply(own) {
          const made = new LiveAgent({ own, outer: ctx }, session, settings, () => fiber.dispose())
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
