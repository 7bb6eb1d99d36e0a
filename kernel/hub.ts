import type { Context } from './context.ts'
import type { Fiber } from './fiber.ts'

/** A service's name, or the symbol that stands for it inside a realm. */
export type Slot = string | symbol

export interface Provision {
  value: unknown
  fiber: Fiber
}

export interface Listener {
  owner: Context
  first: boolean
  call(...args: unknown[]): unknown
}

/** What all contexts of one root share. */
export class Hub {
  readonly fibers = new Set<Fiber>()
  readonly provisions = new Map<Slot, Provision>()
  /** Lists are replaced, never changed, so a dispatch keeps the listeners that it began with. */
  readonly listeners = new Map<string, readonly Listener[]>()

  /** A service counts only while its provider is active: a failed or unloading one is never seen. */
  available(slot: Slot): Provision | undefined {
    const provision = this.provisions.get(slot)
    return provision?.fiber.state === 'active' ? provision : undefined
  }

  /** Lets every fiber react to a change of services. Resolves once those that used `gone` have unloaded. */
  async refresh(gone?: (provision: Provision) => boolean): Promise<void> {
    const fibers = [...this.fibers].reverse()
    const dependents = gone ? fibers.filter((fiber) => fiber.uses(gone)) : []
    for (const fiber of fibers) void fiber.refresh()
    await Promise.all(dependents.map((fiber) => fiber.refresh()))
  }

  /** Resolves when no fiber is loading or unloading. */
  async settled(): Promise<void> {
    for (;;) {
      const work = [...this.fibers].flatMap((fiber) => fiber.work ?? [])
      if (work.length === 0) return
      await Promise.all(work)
    }
  }

  listen(event: string, listener: Listener): () => void {
    this.#setListeners(event, [...(this.listeners.get(event) ?? []), listener])
    return () => this.#setListeners(event, this.listeners.get(event)?.filter((other) => other !== listener) ?? [])
  }

  /** Call after a change to the rank of a fiber. */
  reorder(): void {
    for (const [event, listeners] of this.listeners) this.#setListeners(event, listeners)
  }

  // Order follows the plugin tree, not the time of loading, so that a reload leaves every chain as it was.
  #setListeners(event: string, listeners: readonly Listener[]): void {
    const sorted = listeners.toSorted(
      (a, b) => Number(b.first) - Number(a.first) || comparePaths(a.owner.fiber.path, b.owner.fiber.path),
    )
    if (sorted.length > 0) this.listeners.set(event, sorted)
    else this.listeners.delete(event)
  }
}

function comparePaths(a: number[], b: number[]): number {
  for (const [depth, rank] of a.entries()) {
    const other = b[depth]
    if (other !== undefined && other !== rank) return rank - other
  }
  return a.length - b.length
}
