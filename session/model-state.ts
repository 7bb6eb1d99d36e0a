import { messageOf } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'

/** Whether an agent's model can be asked, and how large its window is. */
export class ModelState {
  readonly #agent: Agent
  readonly #changed: () => void
  /** By model. A model is in here without a size while it is being asked for, or if that failed. */
  readonly #windows = new Map<string, number | undefined>()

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

  /** A local server has to be asked, so the size is found in the background when it is first wanted. */
  contextTokens(): number | undefined {
    const { model } = this.#agent
    // A server that cannot be reached is reported by the first request.
    if (!this.#windows.has(model)) this.#learnWindow(model).catch(() => {})
    return this.#windows.get(model)
  }

  async #learnWindow(model: string): Promise<void> {
    this.#windows.set(model, undefined)
    const facts = await this.#agent.ctx.get('llm')?.facts(model, AbortSignal.timeout(5000))
    this.#windows.set(model, facts?.contextTokens)
    this.#changed()
  }
}
