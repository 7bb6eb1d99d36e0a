import { DshError } from './error.ts'
import { Fiber } from './fiber.ts'
import { Hub, type Listener, type Slot } from './hub.ts'
import { Lifetime } from './lifetime.ts'
import type { Plugin } from './plugin.ts'
import type { Disposer, EventName, Events, ServiceName, Services } from './types.ts'

type Args<Name extends EventName> = Parameters<Events[Name]>
type Result<Name extends EventName> = ReturnType<Events[Name]>

interface Place {
  hub: Hub
  fiber: Fiber
  lifetime: Lifetime
  realms: ReadonlyMap<string, symbol>
  /** The scopes that this context is in, from the outermost to its own. */
  scopes: readonly symbol[]
}

/** A plugin's handle on the system. It owns whatever is registered through it. */
export class Context {
  readonly #place: Place

  constructor(place: Place) {
    this.#place = place
  }

  get fiber(): Fiber {
    return this.#place.fiber
  }

  /** Runs `start` now, and the disposer that it returns when this context's plugin unloads. */
  effect(start: () => Disposer): Disposer {
    return this.#place.lifetime.add(start)
  }

  provide<Name extends ServiceName>(name: Name, value: Services[Name]): Disposer {
    const { hub, fiber } = this.#place
    const slot = this.#slot(name)
    return this.effect(() => {
      const rival = hub.provisions.get(slot)?.fiber.plugin.name
      if (rival !== undefined) {
        throw new DshError('service-taken', `Service ${name} is already provided by plugin ${rival}.`)
      }
      const provision = { value, fiber }
      hub.provisions.set(slot, provision)
      void hub.refresh()
      return () => {
        hub.provisions.delete(slot)
        return hub.refresh((other) => other === provision)
      }
    })
  }

  /** A service that may be absent. Inject one that the plugin cannot work without. */
  get<Name extends ServiceName>(name: Name): Services[Name] | undefined {
    return this.#place.hub.available(this.#slot(name))?.value as Services[Name] | undefined
  }

  /** Mounts a child plugin. Throws at once on a bad `config`; a failure of `apply` is the fiber's state. */
  plugin(plugin: Plugin, config: unknown = {}): Fiber {
    const { hub, fiber: parent } = this.#place
    this.bail('kernel/mounting', plugin)
    const fiber = new Fiber(plugin, plugin.config?.parse(config), {
      hub,
      parent,
      slot: (name) => this.#slot(name),
      context: (fiber, lifetime) => new Context({ ...this.#place, fiber, lifetime }),
      report: (error) => this.#report(error),
    })
    this.effect(() => () => fiber.dispose())
    hub.fibers.add(fiber)
    void fiber.refresh()
    return fiber
  }

  /** A context whose subtree has its own slot for one service. */
  realm(name: ServiceName): Context {
    return new Context({ ...this.#place, realms: new Map(this.#place.realms).set(name, Symbol(name)) })
  }

  /** A context whose registrations are seen only from its own subtree. It sees all that this one sees. */
  scope(): Context {
    return new Context({ ...this.#place, scopes: [...this.#place.scopes, Symbol('scope')] })
  }

  sees(owner: Context): boolean {
    const theirs = owner.#place.scopes
    return this.#place.scopes[theirs.length - 1] === theirs.at(-1)
  }

  /** Listeners run in the order of the plugin tree; those marked `first` go before the others. */
  on<Name extends EventName>(event: Name, listener: Events[Name], { first = false } = {}): Disposer {
    this.bail('kernel/listening', event, this)
    return this.effect(() => this.#place.hub.listen(event, { owner: this, first, call: listener as Listener['call'] }))
  }

  listens(event: EventName): boolean {
    return this.#listeners(event).length > 0
  }

  /** The listeners that this context sees, in order, for a caller that must hear every one of their answers. */
  listeners<Name extends EventName>(event: Name): { plugin: string; call: Events[Name] }[] {
    return this.#listeners(event).map(({ owner, call }) => ({
      plugin: owner.fiber.plugin.name,
      call: call as Events[Name],
    }))
  }

  /** Calls every listener now. A failure goes to `kernel/error` and does not stop the others. */
  emit<Name extends EventName>(event: Name, ...args: Args<Name>): void {
    const report = event === 'kernel/error' ? console.error : (error: unknown) => this.#report(error)
    for (const { call } of this.#listeners(event)) {
      try {
        const result = call(...args)
        if (result instanceof Promise) result.catch(report)
      } catch (error) {
        report(error)
      }
    }
  }

  /** Calls listeners until one returns a value. */
  bail<Name extends EventName>(event: Name, ...args: Args<Name>): Result<Name> | undefined {
    for (const { call } of this.#listeners(event)) {
      const result = call(...args)
      if (result !== undefined) return result as Result<Name>
    }
    return undefined
  }

  /** Awaits listeners one by one until one returns a value. */
  async serial<Name extends EventName>(event: Name, ...args: Args<Name>): Promise<Awaited<Result<Name>> | undefined> {
    for (const { call } of this.#listeners(event)) {
      const result = await call(...args)
      if (result !== undefined) return result as Awaited<Result<Name>>
    }
    return undefined
  }

  /** Runs listeners together and waits for all of them, then throws the first failure. */
  async parallel<Name extends EventName>(event: Name, ...args: Args<Name>): Promise<void> {
    const results = await Promise.allSettled(this.#listeners(event).map(async ({ call }) => call(...args)))
    for (const result of results) if (result.status === 'rejected') throw result.reason
  }

  /**
   * Passes `value` down the listeners to `last`. Each call of `next` runs the whole rest of the chain.
   * `check` is given each listener's answer before the listener around it sees that answer, and may throw.
   */
  waterfall<Name extends EventName>(
    event: Name,
    value: Args<Name>[0],
    last: (value: Args<Name>[0]) => Result<Name>,
    check?: (answer: Result<Name>, plugin: string) => Result<Name>,
  ): Result<Name> {
    const listeners = this.#listeners(event)
    const step = (index: number, current: Args<Name>[0]): Result<Name> => {
      const listener = listeners[index]
      if (!listener) return last(current)
      const answer = listener.call(current, (next = current) => step(index + 1, next)) as Result<Name>
      return check ? check(answer, listener.owner.fiber.plugin.name) : answer
    }
    return step(0, value)
  }

  /** Resolves when no plugin is loading or unloading. Never await it inside `apply`. */
  settled(): Promise<void> {
    return this.#place.hub.settled()
  }

  /** Sets the order of sibling fibers, and with it that of their listeners. */
  arrange(fibers: Fiber[]): void {
    for (const [index, fiber] of fibers.entries()) fiber.rank = index - fibers.length
    this.#place.hub.reorder()
  }

  /** What is mounted and registered under the root, for diagnosis. */
  inspect(): { fibers: Fiber[]; services: string[]; listeners: Record<string, string[]> } {
    const { fibers, provisions, listeners } = this.#place.hub
    const owners = (list: readonly Listener[]): string[] => list.map(({ owner }) => owner.fiber.plugin.name)
    return {
      fibers: [...fibers],
      services: [...provisions.keys()].map(String).sort(),
      listeners: Object.fromEntries([...listeners].map(([event, list]) => [event, owners(list)])),
    }
  }

  #slot(name: string): Slot {
    return this.#place.realms.get(name) ?? name
  }

  #listeners(event: string): Listener[] {
    return this.#place.hub.listeners.get(event)?.filter(({ owner }) => this.sees(owner)) ?? []
  }

  #report(error: unknown): void {
    if (this.listens('kernel/error')) this.emit('kernel/error', error)
    else console.error(error)
  }
}

export function createRoot(): { ctx: Context; dispose(): Promise<void> } {
  const hub = new Hub()
  const lifetime = new Lifetime('root')
  const report = (error: unknown): void => ctx.emit('kernel/error', error)
  const fiber = new Fiber({ name: 'root', apply() {} }, undefined, { hub, slot: String, context: () => ctx, report })
  fiber.state = 'active'
  const ctx: Context = new Context({ hub, fiber, lifetime, realms: new Map(), scopes: [Symbol('root')] })
  return { ctx, dispose: () => lifetime.end(report) }
}
