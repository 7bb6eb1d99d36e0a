import type { Context } from './context.ts'
import type { Hub, Provision, Slot } from './hub.ts'
import { Lifetime } from './lifetime.ts'
import type { Plugin } from './plugin.ts'

export type FiberState = 'pending' | 'loading' | 'active' | 'unloading' | 'failed' | 'disposed'

/** Where a fiber is mounted. */
export interface Mount {
  hub: Hub
  parent?: Fiber
  slot(service: string): Slot
  context(fiber: Fiber, lifetime: Lifetime): Context
  report(error: unknown): void
}

/** One mounted plugin. It loads while all that it injects is provided, and unloads when any of that goes. */
export class Fiber {
  readonly plugin: Plugin
  state: FiberState = 'pending'
  /** Why `apply` failed, while the state is `failed`. */
  error: unknown
  /** Position among its siblings, which orders listeners. */
  rank: number
  /** The load or unload that is under way, if any. */
  work: Promise<void> | undefined
  readonly #config: unknown
  readonly #mount: Mount
  #loaded: { lifetime: Lifetime; provisions: Provision[] } | undefined
  #disposing = false
  #children = 0

  constructor(plugin: Plugin, config: unknown, mount: Mount) {
    this.plugin = plugin
    this.#config = config
    this.#mount = mount
    this.rank = mount.parent ? mount.parent.#children++ : 0
  }

  get path(): number[] {
    return [...(this.#mount.parent?.path ?? []), this.rank]
  }

  /** The injected services that nobody provides. */
  get missing(): string[] {
    return (this.plugin.inject ?? []).filter((name) => !this.#lookup(name))
  }

  uses(test: (provision: Provision) => boolean): boolean {
    return this.#loaded?.provisions.some(test) ?? false
  }

  /** Moves to the state that the current services call for. Never rejects. */
  refresh(): Promise<void> {
    if (!this.work && this.#nextTransition()) this.work = this.#converge()
    return this.work ?? Promise.resolve()
  }

  dispose(): Promise<void> {
    this.#disposing = true
    return this.refresh()
  }

  async #converge(): Promise<void> {
    // Yield first, so that `work` is set before any plugin code can call back in.
    await undefined
    for (let next = this.#nextTransition(); next; next = this.#nextTransition()) await next()
    this.work = undefined
  }

  #nextTransition(): (() => Promise<void>) | undefined {
    if (this.state === 'disposed') return undefined
    const wanted = (this.plugin.inject ?? []).map((name) => this.#lookup(name))
    if (this.#loaded) {
      const stale = this.#loaded.provisions.some((provision, index) => provision !== wanted[index])
      return stale || this.#disposing ? () => this.#unload() : undefined
    }
    if (this.#disposing) return async () => this.#retire()
    return wanted.every((provision) => provision !== undefined) ? () => this.#load(wanted) : undefined
  }

  #lookup(name: string): Provision | undefined {
    return this.#mount.hub.available(this.#mount.slot(name))
  }

  async #load(provisions: Provision[]): Promise<void> {
    const lifetime = new Lifetime(this.plugin.name)
    this.#loaded = { lifetime, provisions }
    this.state = 'loading'
    const injected = (this.plugin.inject ?? []).map((name, index) => [name, provisions[index]?.value])
    const ctx = Object.assign(this.#mount.context(this, lifetime), Object.fromEntries(injected))
    try {
      await this.plugin.apply(ctx, this.#config)
      this.state = 'active'
      void this.#mount.hub.refresh()
    } catch (error) {
      // `#loaded` stays set: the plugin is tried again only when one of its services changes.
      await lifetime.end(this.#mount.report)
      this.error = error
      this.state = 'failed'
    }
  }

  async #unload(): Promise<void> {
    this.state = 'unloading'
    await this.#mount.hub.refresh((provision) => provision.fiber === this)
    await this.#loaded?.lifetime.end(this.#mount.report)
    this.#loaded = undefined
    this.error = undefined
    this.state = 'pending'
  }

  #retire(): void {
    this.state = 'disposed'
    this.#mount.hub.fibers.delete(this)
  }
}
