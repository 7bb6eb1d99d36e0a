import { setTimeout } from 'node:timers/promises'
import { z } from 'zod'
import { UnlikelyToPass } from '../base/model-errors.ts'
import { definePlugin } from '../kernel/index.ts'
import { ModelError } from '../seams/llm.ts'

const maxBackoffMs = 60_000

export default definePlugin({
  name: 'retry',
  config: z.strictObject({
    /** By default 10, or 5 for a failure that a long wait is unlikely to mend. */
    retries: z.int().min(0).optional(),
    /** Doubles with each attempt, up to a minute. */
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
          const allowed = retries ?? (error instanceof UnlikelyToPass ? 5 : 10)
          if (!(error instanceof ModelError) || error.code !== 'model-transient' || signal.aborted || attempt > allowed)
            throw error
          const backoffMs = Math.min(
            maxDelayMs,
            maxBackoffMs,
            firstDelayMs * 2 ** (attempt - 1) * (0.75 + Math.random() / 4),
          )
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
