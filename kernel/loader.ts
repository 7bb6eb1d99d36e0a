import pLimit from 'p-limit'
import type { Context } from './context.ts'
import { DshError, messageOf } from './error.ts'
import type { Fiber } from './fiber.ts'
import { assertPlugin, type Plugin } from './plugin.ts'

export interface Row {
  id: string
  /** Imports the plugin. A row is reloaded when this gives another object, or its config changes. */
  load(): Plugin | Promise<Plugin>
  config?: unknown
}

interface Entry {
  id: string
  plugin: Plugin
  config: unknown
}

/** Keeps the plugins under a context equal to a list of rows. */
export class Loader {
  readonly #ctx: Context
  #mounted = new Map<string, Entry & { fiber: Fiber }>()
  readonly #queue = pLimit(1)

  constructor(ctx: Context) {
    this.#ctx = ctx
  }

  get fibers(): Map<string, Fiber> {
    return new Map([...this.#mounted].map(([id, { fiber }]) => [id, fiber]))
  }

  /** One transaction: if a row does not import, validate or apply, the earlier rows are restored and this rejects. */
  reconcile(rows: Row[]): Promise<void> {
    return this.#queue(() => this.#transact(rows))
  }

  /** Throws if a plugin is still waiting for a service. */
  assertActive(): void {
    const waiting = [...this.#mounted.values()]
      .filter(({ fiber }) => fiber.state === 'pending')
      .map(({ id, fiber }) => `${describe(id, fiber.plugin)} needs service ${fiber.missing.join(' and ')}`)
    if (waiting.length > 0)
      throw new DshError('plugin-pending', `Some plugins cannot start:\n  ${waiting.join('\n  ')}`)
  }

  async #transact(rows: Row[]): Promise<void> {
    const repeated = rows.find((row, index) => rows.findIndex(({ id }) => id === row.id) !== index)
    if (repeated) throw new DshError('plugin-invalid', `Two rows have the id ${repeated.id}.`)
    const wanted = await Promise.all(rows.map(prepare))
    const before = [...this.#mounted.values()]
    await this.#apply(wanted)
    const failed = [...this.#mounted.values()].find(({ fiber }) => fiber.state === 'failed')
    if (!failed) return
    const { error } = failed.fiber
    await this.#apply(before)
    const message = `${describe(failed.id, failed.plugin)} failed to start: ${messageOf(error)}`
    throw new DshError('plugin-failed', message, { cause: error })
  }

  async #apply(wanted: Entry[]): Promise<void> {
    for (const old of [...this.#mounted.values()].reverse()) {
      if (old.fiber.state !== 'failed' && wanted.some((entry) => same(entry, old))) continue
      await old.fiber.dispose()
      this.#mounted.delete(old.id)
    }
    const mount = (entry: Entry): Fiber =>
      this.#mounted.get(entry.id)?.fiber ?? this.#ctx.plugin(entry.plugin, entry.config)
    this.#mounted = new Map(wanted.map((entry) => [entry.id, { ...entry, fiber: mount(entry) }]))
    this.#ctx.arrange([...this.fibers.values()])
    await this.#ctx.settled()
  }
}

async function prepare({ id, load, config = {} }: Row): Promise<Entry> {
  const plugin = await load()
  assertPlugin(plugin, `Row ${id}`)
  try {
    plugin.config?.parse(config)
  } catch (error) {
    throw new DshError('config-invalid', `Row ${id} has a bad config: ${messageOf(error)}`, { cause: error })
  }
  return { id, plugin, config }
}

function same(a: Entry, b: Entry): boolean {
  return a.id === b.id && a.plugin === b.plugin && JSON.stringify(a.config) === JSON.stringify(b.config)
}

function describe(id: string, plugin: Plugin): string {
  return id === plugin.name ? `Plugin ${id}` : `Plugin ${plugin.name} (row ${id})`
}
