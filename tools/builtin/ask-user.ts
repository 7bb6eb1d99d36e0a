import { z } from 'zod'
import { lineage } from '../../base/calls.ts'
import { type Disposer, DshError, definePlugin } from '../../kernel/index.ts'
import type { Tool, UserQuestion } from '../../seams/tools.ts'

const input = z.object({ question: z.string().trim().min(1), options: z.array(z.string().min(1)).max(9).optional() })
const output = z.object({ answer: z.string() })

const tool: Tool<typeof input, typeof output> = {
  name: 'ask_user',
  description: 'Ask the user what only they can tell. The answer may be any text.',
  input,
  output,
  readOnly: true,
  render: ({ answer }) => answer,
  async run({ question: text, options }, { call }) {
    const signal = AbortSignal.any([call.signal, ...lineage(call).flatMap(({ withdrawn }) => withdrawn ?? [])])
    const answer = await call.agent.ctx.get('approval')?.wait(call, () => ask({ call, text, options, signal }))
    if (answer === undefined) throw new DshError('no-answer', 'The user gave no answer. Go on by your own judgement.')
    return { answer }
  },
}

async function ask(question: UserQuestion): Promise<string | undefined> {
  const { call, signal } = question
  if (signal.aborted) return undefined
  const withdrawn = new Promise<undefined>((resolve) => signal.addEventListener('abort', () => resolve(undefined)))
  return Promise.race([call.agent.ctx.serial('user/ask', question), withdrawn])
}

export default definePlugin({
  name: 'ask-user',
  inject: ['tools'],
  apply(ctx) {
    let withdraw: Disposer | undefined
    ctx.on('tools/refresh', async () => {
      const last = withdraw
      withdraw = ctx.listens('user/ask') ? (last ?? ctx.tools.register(ctx, tool)) : undefined
      if (!withdraw) await last?.()
    })
  },
})
