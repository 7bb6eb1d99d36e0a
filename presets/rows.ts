// How reloading works.
//
// A row names one plugin and its config, and the layers of configuration compose into a list of rows. When a file that
// the list depends on changes, the list is composed again, and the kernel's Loader replaces the rows that differ.
// For example, after this is saved in config.yaml:
//
//   code-runtime: { config: { memoryMb: 512 } }
//
// the plugins that inject the code runtime unload, the runtime is mounted with its new config, and they load again.
// Other plugins are left alone. If a plugin fails to start or lacks a service, the last good rows are restored and the
// user is warned. A change to a file is not applied during a model request or a tool call, but at the next refresh.

import { isDeepStrictEqual } from 'node:util'
import pLimit from 'p-limit'
import { stampOf } from '../base/file-stamp.ts'
import { projectRoot } from '../base/projects.ts'
import { type Context, codeOf, definePlugin, Loader, messageOf, type Plugin, type Row } from '../kernel/index.ts'
import type { Environment } from '../seams/environment.ts'
import type { Modules, RowState, Rows } from '../seams/modules.ts'
import { addedFoldersOf } from './added-folders.ts'
import { configFiles, configure, presetLayers, type Settings } from './configure.ts'
import { type ComposedRow, type Layer, layerOf } from './layers.ts'
import { pluginOf } from './plugins.ts'
import { isTrusted, trustFileIn } from './trust.ts'

export interface RowOptions extends Settings {
  /** Mounted after the configured rows. */
  plugins?: Plugin[]
  /** Mounts these rows alone, for a command that needs no more. */
  only?: string[]
}

/** Reloading these rows would end the open sessions or their sandbox, so a change to one waits for the next start. */
const needsRestart = ({ id, use }: ComposedRow): boolean =>
  ['secrets', 'sessions', 'agents'].includes(id) || use === 'e2b-subprocess'

const lacksPolicy = (rows: ComposedRow[]): boolean => rows.some(({ id, disabled }) => id === 'policy' && disabled)
const policyIsOff =
  'The policy row is disabled, so neither the mode nor any rule applies, and commands run outside the sandbox.'

/** These plugins learn which folders are trusted when they start, so they start again when that changes. */
const readTrust = ['authored-tools', 'saved-programs', 'mcp']

/** Keeps the tree of plugins equal to what the layers of configuration say. */
export class LiveRows implements Rows {
  readonly #ctx: Context
  readonly #options: RowOptions
  readonly #environment: Environment
  readonly #modules: Modules
  readonly #loader: Loader
  readonly #own: Row
  #layers = new Map<string, Layer[]>()
  #composed: ComposedRow[] = []
  #problems: string[] = []
  /** Why the configuration on disk is not the one in use, and the rows that it asks for. */
  #rejection?: { error: unknown; rows: ComposedRow[] }
  #trustWaits = false
  /** The rows that were last tried. */
  #tried: ComposedRow[] = []
  /** The state of the configuration's files at the last refresh. */
  #stamp = ''
  /** How many model requests and top-level tool calls are under way. */
  #busy = 0
  readonly #queue = pLimit(1)

  constructor(ctx: Context, options: RowOptions, environment: Environment, modules: Modules) {
    this.#ctx = ctx
    this.#options = options
    this.#environment = environment
    this.#modules = modules
    this.#loader = new Loader(ctx)
    const plugin = definePlugin({ name: 'environment', apply: (own) => this.#provide(own) })
    this.#own = { id: 'environment', load: () => plugin }
  }

  list(): RowState[] {
    const { fibers } = this.#loader
    return this.#composed.map(({ id, use, layers }) => ({
      id,
      use,
      state: fibers.get(id)?.state ?? 'disabled',
      inject: [...(fibers.get(id)?.plugin.inject ?? [])],
      layers: layers.map(({ name }) => name),
    }))
  }

  rejected(): RowState[] {
    const { error, rows = [] } = this.#rejection ?? {}
    const message = messageOf(error)
    const fault = codeOf(error) === 'plugin-pending' ? 'waiting for a service' : 'failed'
    const sameAs = (row: ComposedRow) => (old: ComposedRow) =>
      isDeepStrictEqual([old.id, old.use, old.config, old.disabled], [row.id, row.use, row.config, row.disabled])
    return rows
      .filter((row) => !this.#composed.some(sameAs(row)))
      .map(({ id, use, layers }) => {
        const state = message.includes(id) || message.includes(use) ? fault : 'not applied'
        const oldRuns = this.#loader.fibers.get(id)?.state === 'active'
        return {
          id,
          use,
          state: oldRuns ? `${state}; its last good version is active` : state,
          inject: [],
          layers: layers.map(({ name }) => name),
        }
      })
  }

  async boot(): Promise<void> {
    await this.#apply(this.#layers)
    this.#stamp = this.#currentStamp()
  }

  refresh(): Promise<void> {
    return this.#queue(async () => {
      const stamp = this.#currentStamp()
      if (this.#busy > 0 || (stamp === this.#stamp && this.#problems.length === 0)) return
      this.#stamp = stamp
      this.#tried = []
      try {
        await this.#followTrust()
        await this.#apply(this.#layers)
        this.#rejection = undefined
      } catch (error) {
        this.#rejection = { error, rows: this.#tried }
        this.#ctx.emit('warning', rejectionText(error))
        // A rejected plugin's own file is part of the stamp, so that mending it is noticed.
        this.#stamp = this.#currentStamp()
      }
    })
  }

  layer(name: string, source?: Parameters<Rows['layer']>[1]): Promise<void> {
    return this.#queue(async () => {
      const layers = new Map(this.#layers)
      layers.delete(name)
      if (source)
        layers.set(
          name,
          'preset' in source
            ? await presetLayers(source.preset, this.#environment)
            : [{ ...layerOf(`${this.#environment.cwd}/x`, source.rows), name }],
        )
      await this.#apply(layers)
    })
  }

  #provide(ctx: Context): void {
    ctx.provide('environment', this.#environment)
    ctx.provide('modules', this.#modules)
    ctx.provide('rows', this)
    ctx.on('files/changed', () => this.refresh())
    ctx.on(
      'files/watched',
      (paths) => void paths.push(...this.#files(), trustFileIn(this.#environment.home), ...this.#modules.inputs),
    )
    ctx.on('problems/present', (problems) => {
      if (this.#trustWaits)
        problems.push('Trust in a folder above the workspace has changed. That applies when dsh next starts.')
      problems.push(...this.#problems, ...(this.#rejection ? [rejectionText(this.#rejection.error)] : []))
    })
    ctx.on('files/protected', (paths) => void paths.push(...this.#files(), ...this.#modules.packages))
    ctx.on('llm/stream', (_, next) => this.#whileBusy(next))
    ctx.on('tools/execute', (call, next) => (call.parent ? next() : this.#whileBusy(next)))
  }

  async #whileBusy<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#busy++
    return work().finally(() => this.#busy--)
  }

  /** Takes up a `dsh trust` that was run since the start. The flag `--trust` holds for the whole run. */
  async #followTrust(): Promise<void> {
    const environment = this.#environment
    if (this.#options.trust !== undefined) return
    const projects = environment.projects.map(({ folder }) => ({
      folder,
      trusted: isTrusted(environment.home, folder),
    }))
    // Policy and the sandbox are built around the outermost trusted folder, so that one cannot change while dsh runs.
    this.#trustWaits = projectRoot({ ...environment, projects }) !== projectRoot(environment)
    if (this.#trustWaits || isDeepStrictEqual(projects, environment.projects)) return
    await this.#loader.reconcile(this.#rowsOf(this.#composed.filter(({ use }) => !readTrust.includes(use))))
    Object.assign(environment, { projects, trusted: isTrusted(environment.home, environment.cwd) })
    await this.#loader.reconcile(this.#rowsOf(this.#composed))
  }

  async #apply(layers: Map<string, Layer[]>): Promise<void> {
    const fresh = await configure(this.#options, this.#environment, [...layers.values()].flat())
    this.#environment.addedFolders ??= addedFoldersOf(fresh, this.#environment, this.#options.only !== undefined)
    const composed = fresh.map((row) => this.#keepUntilRestart(row))
    this.#tried = composed
    await this.#loader.reconcile(this.#rowsOf(composed))
    try {
      this.#loader.assertActive()
    } catch (error) {
      await this.#loader.reconcile(this.#rowsOf(this.#composed))
      throw error
    }
    for (const { use } of this.#composed)
      if (!composed.some((row) => row.use === use && !row.disabled)) this.#modules.forget(use)
    if (lacksPolicy(composed) && !lacksPolicy(this.#composed) && !this.#options.only)
      this.#ctx.emit('warning', policyIsOff)
    this.#composed = composed
    this.#layers = layers
    const problems = composed.flatMap(({ use }) => this.#modules.problems.get(use) ?? [])
    for (const problem of problems) if (!this.#problems.includes(problem)) this.#ctx.emit('warning', problem)
    this.#problems = problems
    this.#ctx.emit('rows/changed')
  }

  #keepUntilRestart(row: ComposedRow): ComposedRow {
    const old = this.#composed.find(({ id }) => id === row.id)
    if (!old || !needsRestart(old)) return row
    if (isDeepStrictEqual([old.use, old.config, old.disabled], [row.use, row.config, row.disabled])) return row
    this.#ctx.emit('warning', `The change to row ${row.id} applies when dsh next starts.`)
    return old
  }

  #rowsOf(composed: ComposedRow[]): Row[] {
    const { only, plugins = [] } = this.#options
    return [
      this.#own,
      ...composed
        .filter(({ id, disabled }) => !disabled && (!only || only.includes(id)))
        .map((row) => ({
          id: row.id,
          config: row.config,
          load: () => pluginOf(row, this.#environment.cwd, this.#modules),
        })),
      ...(composed.length > 0 ? plugins : []).map((plugin, index) => ({ id: `plugins[${index}]`, load: () => plugin })),
    ]
  }

  /** Every file that a layer came from, or could come from. */
  #files(): string[] {
    const read = this.#composed
      .flatMap(({ layers }) => layers.map(({ name }) => name))
      .filter((name) => name.startsWith('/'))
    return [...new Set([...configFiles(this.#environment), ...read])]
  }

  #currentStamp(): string {
    const inputs = this.#composed.some(({ use }) => use.startsWith('/')) ? this.#modules.inputs : []
    const rejected = this.#rejection?.rows.map(({ use }) => use).filter((use) => use.startsWith('/')) ?? []
    return [...this.#files(), trustFileIn(this.#environment.home), ...inputs, ...rejected].map(stampOf).join()
  }
}

const rejectionText = (error: unknown): string => `${messageOf(error)}\nThe last good configuration stays in use.`
