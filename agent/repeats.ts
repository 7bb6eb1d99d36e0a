import { z } from 'zod'
import { definePlugin } from '../kernel/index.ts'
import type { SessionEvent } from '../seams/events.ts'
import { parseCallArgs } from './history.ts'

/** Notices a model that sends the same failing call again and again. */
export default definePlugin({
  name: 'repeats',
  config: z.strictObject({ warnAt: z.int().min(2).default(3), stopAt: z.int().min(2).default(5) }),
  apply(ctx, { warnAt, stopAt }) {
    ctx.on('agent/pre-step', async (step, next) => {
      const count = step.input.length > 0 ? 0 : repeats(step.agent.session.history)
      if (count >= stopAt) {
        return {
          stop: {
            reason: 'error',
            code: 'repeating',
            message: `The model sent the same failing program ${count} times (repeats.stopAt).`,
          },
        }
      }
      if (count < warnAt) return next()
      const text = `[Notice from dsh] You have sent the same failing program ${count} times. Read the error and change your approach, or say what is in the way.`
      return next({ ...step, input: [{ source: 'notice', text }] })
    })
  },
})

/** How often the last reply's calls have been sent since anything last succeeded or the user spoke. */
function repeats(history: readonly SessionEvent[]): number {
  const progress = history.findLastIndex(
    ({ type, data }) =>
      type === 'turn/start' || (type === 'tool/message' && !data.isError) || (type === 'user/message' && !data.source),
  )
  const replies = history.slice(progress + 1).flatMap(({ type, data }) => {
    if (type !== 'assistant/message' || data.calls.length === 0) return []
    const calls = data.calls.map(({ name, args }) => [name, { ...parseCallArgs(args), description: undefined }])
    return JSON.stringify(calls).replace(/\\[nt]|\s/g, '')
  })
  return replies.filter((reply) => reply === replies.at(-1)).length
}
