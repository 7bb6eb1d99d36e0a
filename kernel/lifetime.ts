import { DshError } from './error.ts'
import type { Disposer } from './types.ts'

/** The effects of one load of a plugin. */
export class Lifetime {
  readonly #disposers = new Set<Disposer>()
  readonly #name: string
  #ended = false

  constructor(name: string) {
    this.#name = name
  }

  /** Runs `start` and keeps what it returns. The returned disposer undoes it early, once. */
  add(start: () => Disposer): Disposer {
    if (this.#ended) {
      throw new DshError('context-disposed', `Plugin ${this.#name} is unloaded, so it cannot register anything.`)
    }
    const undo = start()
    let undone: Promise<void> | undefined
    const dispose = (): Promise<void> => {
      // It stays listed until it has finished, so that `end` waits for one already under way.
      undone ??= (async () => undo())().finally(() => this.#disposers.delete(dispose))
      return undone
    }
    this.#disposers.add(dispose)
    return dispose
  }

  /** Awaits the disposers one by one, last first. One that throws does not stop the rest. */
  async end(report: (error: unknown) => void): Promise<void> {
    this.#ended = true
    for (const dispose of [...this.#disposers].reverse()) {
      try {
        await dispose()
      } catch (error) {
        report(error)
      }
    }
  }
}
