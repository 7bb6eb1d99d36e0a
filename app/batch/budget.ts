import { suspension } from '../../base/suspension.ts'
import { definePlugin, type Plugin } from '../../kernel/index.ts'
import type { SessionEvent } from '../../seams/events.ts'
import type { Session } from '../../seams/session.ts'

/** The code of a turn that the batch's budget has stopped. */
export const budgetCode = 'batch-budget'

export interface Spending {
  tokens: number
  cost: number
}

export type Limits = Partial<Spending>

/** What the requests among these events have used. `blind` says which of the two their server did not report. */
export function spendingOf(events: readonly SessionEvent[]): Spending & { blind: Set<keyof Spending> } {
  const spent = { tokens: 0, cost: 0, blind: new Set<keyof Spending>() }
  for (const { type, data } of events) {
    if (type !== 'assistant/message' && type !== 'usage/extra') continue
    spent.tokens += data.usage ? data.usage.inputTokens + data.usage.outputTokens : 0
    spent.cost += data.usage?.cost ?? 0
    if (!data.usage) spent.blind.add('tokens')
    if (data.usage?.cost === undefined) spent.blind.add('cost')
  }
  return spent
}

/** What several tasks may spend together. Once it is used up they make no more requests. Programs still run. */
export class Budget {
  readonly #limits: Limits
  /** By the key of a task. What a task has spent is always counted from its whole log, so nothing counts twice. */
  readonly #spent: Map<string, Spending>
  readonly #blind = new Set<keyof Spending>()

  constructor(limits: Limits, spent: Iterable<[key: string, Spending]> = []) {
    this.#limits = limits
    this.#spent = new Map(spent)
  }

  /** The plugin for the harness of one task. */
  pluginFor(key: string): Plugin {
    return definePlugin({
      name: 'batch-budget',
      apply: (ctx) => {
        // What subagents spend is logged in the task's own session too.
        const count = ({ header, history }: Session): void => {
          if (header.parent) return
          const spent = spendingOf(history)
          this.#spent.set(key, spent)
          for (const measure of spent.blind) this.#blind.add(measure)
        }
        ctx.on('session/event', ({ type }, session) => {
          if (type === 'assistant/message' || type === 'usage/extra') count(session)
        })
        ctx.on('agent/over-budget', async () => {
          const message = this.#problem()
          // A program that waits for `llm` can go on later. One that failed could only start again.
          if (message) throw suspension(message)
          return undefined
        })
        ctx.on('agent/pre-step', async ({ agent }, next) => {
          count(agent.session)
          const message = this.#problem()
          return message ? { stop: { reason: 'budget', code: budgetCode, message } } : next()
        })
      },
    })
  }

  #problem(): string | undefined {
    for (const measure of ['tokens', 'cost'] as const) {
      const limit = this.#limits[measure]
      if (limit === undefined) continue
      if (this.#blind.has(measure))
        return `--total-${measure} cannot be kept: the server reports no token counts, or the model has no prices under llm.config.models.`
      const total = [...this.#spent.values()].reduce((sum, spent) => sum + spent[measure], 0)
      if (total >= limit) return `The batch has used up its budget. To go on, raise --total-${measure}.`
    }
    return undefined
  }
}
