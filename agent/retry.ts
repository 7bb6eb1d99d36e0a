import { setTimeout } from 'node:timers/promises'
import { z } from 'zod'
import { definePlugin } from '../kernel/index.ts'
import { ModelError } from '../seams/llm.ts'

export default definePlugin({
  name: 'retry',
  config: z.strictObject({
    retries: z.int().min(0).default(5),
    /** Doubles with each attempt. */
    firstDelayMs: z.number().min(0).default(400),
    /** A server that asks for a longer wait ends the turn instead. */
    maxDelayMs: z.number().min(0).default(300_000),
  }),
  apply(ctx, { retries, firstDelayMs, maxDelayMs }) {
    ctx.on('llm/stream', async ({ agent, signal }, next) => {
      for (let attempt = 1; ; attempt++) {
        try {
          return await next()
        } catch (error) {
          if (!(error instanceof ModelError) || error.code !== 'model-transient' || signal.aborted || attempt > retries)
            throw error
          const backoffMs = Math.min(maxDelayMs, firstDelayMs * 2 ** (attempt - 1) * (0.75 + Math.random() / 4))
          const delayMs = Math.ceil(error.retryAfterMs ?? backoffMs)
          if (delayMs > maxDelayMs)
            throw new ModelError('quota', `${error.message} It asks for a wait of ${Math.ceil(delayMs / 1000)} s.`)
          agent.session.append('request/retry', { attempt, delayMs, message: error.message })
          await setTimeout(delayMs, undefined, { signal })
        }
      }
    })
  },
})
