import { messageOf } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import type { ModelFacts } from '../seams/llm.ts'

/** Whether an agent's model can be asked, and what it can take. */
export class ModelState {
  readonly #agent: Agent
  readonly #changed: () => void
  /** By model. A model is in here without facts while it is being asked for, or if that failed. */
  readonly #facts = new Map<string, ModelFacts | undefined>()

  constructor(agent: Agent, changed: () => void) {
    this.#agent = agent
    this.#changed = changed
  }

  /** Throws for a missing key or an unknown provider. */
  assertReady(): void {
    this.#agent.ctx.get('llm')?.adapter(this.#agent.model)
  }

  problem(): string | undefined {
    try {
      this.assertReady()
      return undefined
    } catch (error) {
      return messageOf(error)
    }
  }

  /** A local server has to be asked, so these are found in the background when they are first wanted. */
  facts(): ModelFacts | undefined {
    const { model } = this.#agent
    // A server that cannot be reached is reported by the first request.
    if (!this.#facts.has(model)) this.#learnFacts(model).catch(() => {})
    return this.#facts.get(model)
  }

  async #learnFacts(model: string): Promise<void> {
    this.#facts.set(model, undefined)
    const facts = await this.#agent.ctx.get('llm')?.facts(model, AbortSignal.timeout(5000))
    this.#facts.set(model, facts)
    this.#changed()
  }
}
