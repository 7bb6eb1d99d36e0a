import { existsSync, statSync } from 'node:fs'
import { join, resolve } from 'node:path'
import pLimit from 'p-limit'
import { z } from 'zod'
import { stampOf } from '../../base/file-stamp.ts'
import { throwImportFailure } from '../../base/install.ts'
import { expandHome } from '../../base/paths.ts'
import { trustedFolders } from '../../base/projects.ts'
import { type Disposer, DshError, definePlugin, messageOf } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type { GivenServer, ServerStatus } from '../../seams/mcp.ts'
import { login, logout } from './account.ts'
import { type Entry, readEntries } from './config.ts'
import { hideStoredGrants } from './grants.ts'
import { instructionsPart } from './instructions.ts'
import { unloadedServers } from './other-clients.ts'
import { type Host, Server } from './server.ts'

/** Names the files whose servers a dsh above this one runs. Leaving them out ends any chain of `dsh mcp serve`. */
const marker = 'DSH_MCP_FILES'
const passedOn = /^(HOME|LOGNAME|PATH|SHELL|TERM|USER|LANG|LC_ALL|TMPDIR|TZ|DSH_HOME)$/
const proxyVariable = /^((HTTPS?|ALL|NO)_PROXY|NODE_USE_ENV_PROXY)$/i
const certificateVariable = /^(NODE_EXTRA_CA_CERTS|NODE_USE_SYSTEM_CA|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE)$/

const config = z.strictObject({
  files: z.array(z.string()).default([]),
  /** How long a step or program waits for a server's list of tools. */
  waitMs: z.int().min(0).max(600_000).default(10_000),
  /** Whether to warn of servers that only another client's file in the project lists. */
  nameUnloaded: z.boolean().default(true),
})

export default definePlugin({
  name: 'mcp',
  inject: ['tools', 'environment', 'secrets'],
  config,
  async apply(ctx, { files: named, waitMs, nameUnloaded }) {
    const { home, variables } = ctx.environment
    hideStoredGrants(ctx)
    const flagged = named.map((file) => resolve(expandHome(file)))
    for (const file of flagged) {
      if (!existsSync(file) || statSync(file).isDirectory())
        throw new DshError('config-invalid', `--mcp-config: there is no file ${file}.`)
      await readEntries(file, ctx)
    }
    const above = variables[marker]?.split('\n') ?? []
    const all = [
      join(home, 'mcp.json'),
      ...trustedFolders(ctx.environment).map((folder) => join(folder, '.mcp.json')),
      ...flagged,
    ]
    const files = all.filter((file) => !above.includes(file))
    const inherited = {
      ...Object.fromEntries(
        Object.entries(variables).filter(([name]) =>
          [passedOn, proxyVariable, certificateVariable].some((kind) => kind.test(name)),
        ),
      ),
      [marker]: [...above, ...files].join('\n'),
    }
    const servers = new Servers(files, { ctx, inherited, waitMs })
    ctx.effect(() => () => servers.dispose())
    const unloaded = (): Promise<string[]> =>
      unloadedServers(
        ctx,
        servers.status().map(({ name }) => name),
      )
    ctx.provide('mcp', {
      status: () => servers.refresh().then(() => servers.status()),
      unloaded,
      login: (name, prompts) => login(name, files, ctx, prompts),
      logout: (name) => logout(name, files, ctx),
    })
    ctx.plugin(instructionsPlugin(servers))
    const stopNaming: Disposer = ctx.on('tools/refreshed', async () => {
      await stopNaming()
      for (const message of nameUnloaded && above.length === 0 ? await unloaded() : []) ctx.emit('warning', message)
    })
    ctx.on('tools/refresh', (_, signal) => servers.refresh(signal))
    ctx.on('commands/refresh', () => servers.refresh())
    ctx.on('tools/unlisted', (namespaces) => {
      for (const { name, state } of servers.status()) if (state !== 'ready') namespaces.push(name)
    })
    ctx.on('problems/present', (problems) => {
      for (const { name, problem } of servers.status()) if (problem) problems.push(`MCP server ${name}: ${problem}`)
    })
    ctx.on('files/changed', () => servers.reloadIfStarted())
    ctx.on('files/protected', (paths) => void paths.push(...all))
    ctx.on('files/watched', (paths) => void paths.push(...files))
  },
})

/** A plugin of its own, so that servers work in a harness that has no prompt. */
function instructionsPlugin(servers: Servers) {
  return definePlugin({
    name: 'mcp-instructions',
    inject: ['prompt', 'tools'],
    apply(ctx) {
      const read = (agent: Agent) => instructionsPart(servers.instructions(), ctx.tools.list(agent))
      ctx.prompt.section(ctx, { name: 'MCP servers', order: 40, read })
    },
  })
}

/** The running servers, kept in step with their files. */
class Servers {
  readonly #files: string[]
  readonly #host: Host
  readonly #read = new Map<string, { stamp: string; entries: Entry[]; problem?: string }>()
  readonly #running = new Map<string, Server>()
  #entries = new Map<string, Entry>()
  readonly #reloads = pLimit(1)
  #started = false
  #disposed = false

  constructor(files: string[], host: Host) {
    this.#files = files
    this.#host = host
  }

  async refresh(signal?: AbortSignal): Promise<void> {
    this.#started = true
    // Another process may have signed in or refreshed a token.
    hideStoredGrants(this.#host.ctx)
    await this.reloadIfStarted()
    if (this.#running.size === 0 || signal?.aborted) return
    const { promise, stop } = whenAborted(signal)
    await Promise.race([promise, Promise.all([...this.#running.values()].map((server) => server.settled()))])
    stop()
  }

  reloadIfStarted(): Promise<void> | undefined {
    return this.#started ? this.#reloads(() => this.#reload()) : undefined
  }

  status(): ServerStatus[] {
    const unread = [...this.#read].flatMap(([file, { problem }]) => (problem ? { name: file, file, problem } : []))
    return [...unread, ...this.#entries.values()].map(
      ({ name, file, problem }) =>
        this.#running.get(name)?.status ?? { name, file, problem, state: problem ? 'failed' : 'disabled', tools: 0 },
    )
  }

  instructions(): { name: string; text: string }[] {
    return [...this.#entries.keys()].map((name) => ({ name, text: this.#running.get(name)?.instructions ?? '' }))
  }

  async dispose(): Promise<void> {
    this.#disposed = true
    // Wait for a reload that is under way, since it may start more servers.
    await this.#reloads(() => {})
    await Promise.all([...this.#running.values()].map((server) => server.dispose()))
  }

  async #reload(): Promise<void> {
    if (this.#disposed) return
    const before = this.#entries
    const entries = await Promise.all([this.#givenEntries(), ...this.#files.map((file) => this.#entriesOf(file))])
    this.#entries = new Map(entries.flat().map((entry) => [entry.name, entry]))
    const stale = [...this.#running].filter(
      ([name, { entry }]) => JSON.stringify(entry) !== JSON.stringify(this.#entries.get(name)),
    )
    await Promise.all(stale.map(([name, server]) => this.#running.delete(name) && server.dispose()))
    for (const [name, entry] of this.#entries) {
      const { config, problem } = entry
      if (problem && problem !== before.get(name)?.problem)
        this.#host.ctx.emit('warning', `MCP server ${name} is left out. ${problem}`)
      if (config && !this.#running.has(name)) this.#running.set(name, new Server({ ...entry, config }, this.#host))
    }
  }

  async #givenEntries(): Promise<Entry[]> {
    const { ctx } = this.#host
    const given: GivenServer[] = []
    ctx.emit('mcp/given', given)
    if (given.length === 0) return []
    const { givenEntry } = await import('./entries.ts').catch(throwImportFailure)
    return given.map((server) => givenEntry(server, ctx.environment))
  }

  /** A file that has become unreadable keeps its last good entries. */
  async #entriesOf(file: string): Promise<Entry[]> {
    const { ctx } = this.#host
    const known = this.#read.get(file)
    // The credentials hold the answers to the entries' inputs.
    const stamp = [file, join(ctx.environment.home, 'credentials.env')].map((path) => stampOf(path)).join()
    if (known?.stamp === stamp) return known.entries
    let entries = known?.entries ?? []
    let problem: string | undefined
    try {
      entries = await readEntries(file, ctx)
    } catch (error) {
      problem = messageOf(error)
      if (problem !== known?.problem) ctx.emit('warning', problem)
    }
    this.#read.set(file, { stamp, entries, problem })
    return entries
  }
}

function whenAborted(signal?: AbortSignal): { promise: Promise<unknown>; stop(): void } {
  const done = new AbortController()
  const promise = new Promise((resolve) => signal?.addEventListener('abort', resolve, { signal: done.signal }))
  return { promise, stop: () => done.abort() }
}
