import { z } from 'zod'
import { lineage } from '../base/calls.ts'
import { thisTurn } from '../base/events.ts'
import { modelOfTurn } from '../base/model-choice.ts'
import { DshError, definePlugin } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'

/** Stops a turn before the step that would follow the one which used its budget up. */
export default definePlugin({
  name: 'budget',
  inject: ['llm'],
  config: z.strictObject({ maxTokens: z.int().min(1).optional(), maxCost: z.number().positive().optional() }),
  apply(ctx, { maxTokens = Infinity, maxCost = Infinity }) {
    if (maxTokens === Infinity && maxCost === Infinity) return

    async function overBudget(agent: Agent, model: string, signal: AbortSignal): Promise<string | undefined> {
      if (maxCost < Infinity && !(await ctx.llm.facts(model, signal)).prices) {
        throw new DshError(
          'config-invalid',
          `A cost budget needs the prices of ${model}. Set them under llm.config.models.`,
        )
      }
      // What subagents spend is logged in the sessions above them too.
      const { tokens, cost } = spentBy((agent.parent && lineage(agent.parent).at(-1)?.agent) ?? agent)
      const used =
        (tokens >= maxTokens && `${tokens} tokens, and its budget is ${maxTokens} (--max-tokens)`) ||
        (cost >= maxCost && `${cost.toFixed(4)}, and its cost budget is ${maxCost} (--max-cost)`)
      return used ? `The turn has spent ${used}.` : undefined
    }

    ctx.on('agent/over-budget', overBudget)
    ctx.on('agent/pre-step', async ({ agent, input, signal }, next) => {
      const message = await overBudget(agent, modelOfTurn(agent, input), signal)
      return message ? { stop: { reason: 'budget', message } } : next()
    })
  },
})

function spentBy({ session }: Agent): { tokens: number; cost: number } {
  const spent = { tokens: 0, cost: 0 }
  for (const { type, data } of thisTurn(session.history)) {
    if (type !== 'assistant/message' && type !== 'usage/extra') continue
    if (!data.usage)
      throw new DshError(
        'usage-unknown',
        'This server reports no token counts, so a budget cannot be kept. Use --max-steps.',
      )
    spent.tokens += data.usage.inputTokens + data.usage.outputTokens
    spent.cost += data.usage.cost ?? 0
  }
  return spent
}
