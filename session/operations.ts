import { DshError } from '../kernel/index.ts'

interface Operation {
  stop: AbortController
  /** Its name, if nothing else may start while it runs. */
  exclusive?: string
  done?: Promise<unknown>
}

/** What a session is doing, such as programs, an undo or a command. Each can be cancelled and waited for. */
export class Operations {
  readonly #running = new Set<Operation>()
  readonly #changed: () => void

  constructor(changed: () => void) {
    this.#changed = changed
  }

  get busy(): boolean {
    return this.#running.size > 0
  }

  assertNoneExclusive(): void {
    const name = [...this.#running].find(({ exclusive }) => exclusive)?.exclusive
    if (name) throw new DshError('busy', `${name} is running. Wait for it, or cancel it.`)
  }

  async run<Result>(
    { signal, exclusive }: { signal?: AbortSignal; exclusive?: string },
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const operation: Operation = { stop: new AbortController(), exclusive }
    this.#running.add(operation)
    this.#changed()
    try {
      const done = work(signal ? AbortSignal.any([signal, operation.stop.signal]) : operation.stop.signal)
      operation.done = done
      return await done
    } finally {
      this.#running.delete(operation)
      this.#changed()
    }
  }

  cancel(): void {
    for (const { stop } of this.#running) stop.abort()
  }

  async idle(): Promise<void> {
    await Promise.allSettled([...this.#running].map(({ done }) => done))
  }
}
