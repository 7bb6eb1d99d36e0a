// How users' tool and plugin files are loaded and reloaded.
//
// These files run on the host, outside the sandbox, so an agent must not get its own code run by editing one. Each file
// is bundled with its imports (compile.ts). A ledger in the home folder records the last bundle that loaded, and a stamp
// for each of its inputs. When a stamp changes, the file is bundled again.
//
// Suppose that .dsh/tools/deploy.ts imports src/config.ts. If the user edits src/config.ts, the new bundle loads. If
// the file changes while an agent is at work (agent-activity.ts), the change is held, and the last good bundle stays in
// use until the user approves. The last good bundle also stays in use if the new one does not compile or load.
import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import pLimit from 'p-limit'
import { z } from 'zod'
import { stampOf } from '../../base/file-stamp.ts'
import { displayPath, isInside } from '../../base/paths.ts'
import { projectRoot } from '../../base/projects.ts'
import { readJsonFile, writeJsonFile } from '../../base/user-files.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { Environment } from '../../seams/environment.ts'
import type { Modules } from '../../seams/modules.ts'
import { AgentActivity } from './agent-activity.ts'
import { type Compiled, compile, importBundle } from './compile.ts'

const ledger = z.object({
  file: z.string(),
  /** The last version that loaded, with a stamp for each of its inputs. */
  good: z
    .object({ bundle: z.string(), stamps: z.record(z.string(), z.string()), packages: z.array(z.string()) })
    .optional(),
  /** The inputs that the agent has changed since. */
  held: z.array(z.string()).default([]),
  /** A bundle that may load whoever wrote it. */
  approved: z.string().optional(),
})
type Ledger = z.output<typeof ledger>

interface Entry {
  ledger: Ledger
  check(exports: Record<string, unknown>): unknown
  /** The inputs of the latest attempt, and their stamps then. */
  stamps: Record<string, string>
  value?: unknown
}

const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 16)
const stampsOf = (files: string[]): Record<string, string> =>
  Object.fromEntries(files.map((file) => [file, stampOf(file)]))
const unchanged = (stamps: Record<string, string>): boolean =>
  Object.keys(stamps).every((file) => stamps[file] === stampOf(file))

/** Loads users' files, and keeps in the home which version of each may run. */
export class ModuleFiles implements Modules {
  readonly problems = new Map<string, string>()
  readonly agentActivity: AgentActivity
  readonly #environment: Environment
  readonly #entries = new Map<string, Entry>()
  readonly #folder: string
  readonly #queue = pLimit(1)

  constructor(environment: Environment) {
    this.#environment = environment
    this.#folder = join(environment.home, 'modules')
    this.agentActivity = new AgentActivity(join(this.#folder, `exposed-${digest(projectRoot(environment))}`))
  }

  get held(): string[] {
    return [...this.#entries].flatMap(([file, { ledger }]) => (ledger.held.length > 0 ? file : []))
  }

  get inputs(): string[] {
    return [...this.#entries.values()].flatMap(({ stamps }) => Object.keys(stamps))
  }

  get packages(): string[] {
    return [...this.#entries.values()].flatMap(({ ledger }) => ledger.good?.packages ?? [])
  }

  async load<Value>(file: string, check: (value: unknown, exports: Record<string, unknown>) => Value): Promise<Value> {
    const checkExports: Entry['check'] = (exports) => check(exports.default, exports)
    const entry = this.#entries.get(file) ?? { ledger: this.#read(file), check: checkExports, stamps: {} }
    this.#entries.set(file, entry)
    // A broken file is always compiled again: an import that was missing has no stamp, and may exist by now.
    await this.#update(entry, this.problems.has(file))
    if (entry.value === undefined) throw new DshError('module-broken', this.problems.get(file) ?? '')
    return entry.value as Value
  }

  forget(file: string): void {
    this.#entries.delete(file)
    this.problems.delete(file)
  }

  async compare(file: string): Promise<{ before?: string; after: string; version: string }> {
    const before = this.#entries.get(file)?.ledger.good?.bundle
    const { bundle: version } = await compile(file, this.#environment)
    const after = readFileSync(version, 'utf8')
    return { before: before && existsSync(before) ? readFileSync(before, 'utf8') : undefined, after, version }
  }

  approve(file: string, version: string): void {
    writeJsonFile(this.#ledgerFile(file), { ...this.#read(file), approved: version })
  }

  /** Approves every held change in this workspace, and names the changed files. */
  async approveAll(): Promise<string[]> {
    const names = existsSync(this.#folder) ? readdirSync(this.#folder).filter((name) => name.endsWith('.json')) : []
    const own = names
      .flatMap((name) => readJsonFile(join(this.#folder, name), ledger) ?? [])
      .filter(({ file, held }) => existsSync(file) && held.some((path) => this.#writable(path)))
    for (const { file } of own) this.approve(file, (await this.compare(file)).version)
    return own.flatMap(({ held }) => held.map((path) => displayPath(this.#environment.cwd, path)))
  }

  expose(): () => Promise<void> {
    const atRisk = (): Entry[] =>
      [...this.#entries.values()].filter(
        ({ stamps, ledger }) =>
          this.problems.has(ledger.file) || Object.keys(stamps).some((path) => this.#writable(path)),
      )
    const close = this.agentActivity.open(atRisk().length > 0)
    return async () => {
      // Compiled afresh, because a new file can take an import over while no known input changes.
      await Promise.all(atRisk().map((entry) => this.#update(entry, true))).finally(close)
    }
  }

  /** Loads the file again if an input has changed, or if `force` is set. A failure is recorded in `problems`. */
  #update(entry: Entry, force: boolean): Promise<void> {
    return this.#queue(async () => {
      const { file } = entry.ledger
      if (!force && entry.value !== undefined && unchanged(entry.stamps)) return
      entry.ledger = this.#read(file)
      const before = JSON.stringify(entry.ledger)
      const problem = await this.#advance(entry, force).then(() => undefined, messageOf)
      if (JSON.stringify(entry.ledger) !== before) writeJsonFile(this.#ledgerFile(file), entry.ledger)
      if (problem === undefined) this.problems.delete(file)
      else await this.#fallBackToLastGood(entry, problem)
    })
  }

  async #fallBackToLastGood(entry: Entry, problem: string): Promise<void> {
    const { file, good } = entry.ledger
    if (good) {
      entry.value ??= await importBundle(file, good.bundle)
        .then(entry.check)
        .catch(() => undefined)
    }
    const message = entry.value === undefined ? problem : `${problem}\nThe last good version stays in use.`
    this.problems.set(file, message)
  }

  /** Moves to the file's latest version, or throws why not. */
  async #advance(entry: Entry, force: boolean): Promise<void> {
    const { ledger } = entry
    const { file, good, approved } = ledger
    const cached = !force && good && ledger.held.length === 0 && unchanged(good.stamps) && existsSync(good.bundle)
    const known = Object.keys(good?.stamps ?? { [file]: '' })
    entry.stamps = stampsOf(known)
    const next: Compiled = cached
      ? { ...good, inputs: known }
      : await compile(file, this.#environment).catch((error: unknown) => {
          ledger.held = this.#byAgent(known, ledger)
          throw error
        })
    // A stamp from before the compile is kept, so that a write during it is seen next time.
    entry.stamps = {
      ...stampsOf(next.inputs),
      ...Object.fromEntries(Object.entries(entry.stamps).filter(([path]) => next.inputs.includes(path))),
    }
    ledger.held = [approved, good?.bundle].includes(next.bundle)
      ? []
      : this.#byAgent([...next.inputs, ...next.packages], ledger)
    if (ledger.held.length > 0) {
      const show = (path: string): string => displayPath(this.#environment.cwd, path)
      throw new Error(
        `The agent changed ${ledger.held.map(show).join(', ')}, which ${show(file)} runs on the host. That is not loaded without approval: review it, then run dsh trust, or let the agent ask through load_changes.`,
      )
    }
    entry.value = entry.check(await importBundle(file, next.bundle))
    ledger.approved = undefined
    ledger.good = { bundle: next.bundle, stamps: entry.stamps, packages: next.packages }
  }

  /** The held inputs, and those that changed while the agent could write to them. */
  #byAgent(inputs: string[], { good, held }: Ledger): string[] {
    const { since } = this.agentActivity
    if (since === Infinity) return held
    const isNew = (path: string): boolean => !good?.stamps[path] && !good?.packages.includes(path)
    const written = (path: string): boolean => (statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0) >= since
    // Moving a folder into place leaves the times of its files as they were.
    const moved = (path: string): boolean => this.#writable(path) && (written(path) || moved(dirname(path)))
    const changed = inputs.filter((path) => isNew(path) || (good?.stamps[path] && good.stamps[path] !== stampOf(path)))
    // A new input is expected on the first load, or if a file that the agent cannot write has changed to import it.
    // Otherwise it came through a link or an edited package.json, which the agent could have made.
    const expectsNewInputs = !good || changed.some((path) => !this.#writable(path))
    return [
      ...new Set([
        ...held,
        ...changed.filter(
          (path) => this.#writable(path) && (isNew(path) ? written(path) || !expectsNewInputs : moved(path)),
        ),
      ]),
    ]
  }

  /** Whether an agent, here or in another folder of this project, can change a file without asking. */
  #writable(path: string): boolean {
    const { home, projects } = this.#environment
    const guarded = [home, ...projects.map(({ folder }) => join(folder, '.dsh'))]
    return isInside(projectRoot(this.#environment), path) && !guarded.some((folder) => isInside(folder, path))
  }

  #ledgerFile(file: string): string {
    return join(this.#folder, `${digest(file)}.json`)
  }

  #read(file: string): Ledger {
    return readJsonFile(this.#ledgerFile(file), ledger) ?? { file, held: [] }
  }
}
