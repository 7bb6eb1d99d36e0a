import { setTimeout } from 'node:timers/promises'
import { RateLimited } from '../../base/model-errors.ts'
import { definePlugin, type Plugin } from '../../kernel/index.ts'

const firstPauseMs = 1000
const maxPauseMs = 60_000

/** A plugin for several harnesses. When the provider tells one of them to slow down, none sends a request for a while. */
export function sharedRateLimit(): Plugin {
  let pausedUntil = 0
  let pauseMs = firstPauseMs

  function pause({ retryAfterMs }: RateLimited): void {
    const now = Date.now()
    const until = now + Math.min(retryAfterMs ?? pauseMs, maxPauseMs)
    // Requests that were under way together are refused together, and that counts once.
    if (now >= pausedUntil) pauseMs *= 2
    pausedUntil = Math.max(pausedUntil, until)
  }

  return definePlugin({
    name: 'shared-rate-limit',
    apply(ctx) {
      // This is mounted after the row `retry`, so it sees each try.
      ctx.on('llm/stream', async ({ signal }, next) => {
        while (Date.now() < pausedUntil) await setTimeout(pausedUntil - Date.now(), undefined, { signal })
        try {
          const reply = await next()
          pauseMs = firstPauseMs
          return reply
        } catch (error) {
          if (error instanceof RateLimited) pause(error)
          throw error
        }
      })
    },
  })
}
