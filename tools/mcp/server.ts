import pLimit, { type LimitFunction } from 'p-limit'
import { throwImportFailure } from '../../base/install.ts'
import { type Disposer, DshError, type Injected, messageOf } from '../../kernel/index.ts'
import type { Json } from '../../seams/json.ts'
import type { ServerStatus } from '../../seams/mcp.ts'
import type { Call, Tool } from '../../seams/tools.ts'
import { type Entry, foreverMs, type ServerConfig } from './config.ts'
import type { Connection, ListedTool } from './connection.ts'
import { LearnedType } from './learned.ts'
import { listPrompts, promptCommand } from './prompts.ts'
import { hasResources, type Request, resourceTools, type Send } from './resources.ts'
import { unwrap } from './result.ts'

const retryMs = 30_000
/** For a call that no program's time limit covers. */
const directCallMs = 600_000

export interface Host {
  ctx: Injected<'tools' | 'environment' | 'secrets'>
  inherited: Record<string, string>
  waitMs: number
}

const untrusted = (name: string): string => `It calls the MCP server ${name}, which is not marked as trusted.`

/** Keeps one server's tools in the registry, across its list changes and crashes. */
export class Server {
  readonly entry: Entry & { config: ServerConfig }
  /** What the server says about its own use. */
  instructions = ''
  readonly #host: Host
  readonly #calls = new Set<Call>()
  #commands: Disposer[] = []
  #hasResources = false
  readonly #slots: LimitFunction
  readonly #registered = new Map<string, { key: string; remove: Disposer }>()
  readonly #warned = new Set<string>()
  #state: ServerStatus['state'] = 'starting'
  #problem: string | undefined
  #connection: Connection | undefined
  #opening: Promise<Connection> | undefined
  readonly #listings = pLimit(1)
  #queued = false
  #waited: Promise<void> | undefined
  #failedAt = 0
  #disposed = false

  constructor(entry: Server['entry'], host: Host) {
    this.entry = entry
    this.#host = host
    this.#slots = pLimit(entry.config.concurrency ?? Number.POSITIVE_INFINITY)
    this.#relist()
  }

  get status(): ServerStatus {
    const { name, file, ignored } = this.entry
    const status = { name, file, state: this.#state, tools: this.#registered.size, problem: this.#problem }
    return ignored?.length ? { ...status, ignored } : status
  }

  /** Resolves when its tools are up to date, or it has had its time. A failed server is retried with no wait. */
  async settled(): Promise<void> {
    if (this.#state !== 'failed') return this.#waited
    if (Date.now() - this.#failedAt > retryMs) this.#relist()
  }

  async dispose(): Promise<void> {
    this.#disposed = true
    await Promise.all([...this.#registered.values()].map(({ remove }) => remove()))
    await Promise.all(this.#commands.map((remove) => remove()))
    await this.#connection?.close()
  }

  #warn(message: string): void {
    if (this.#disposed || this.#warned.has(message)) return
    this.#warned.add(message)
    this.#host.ctx.emit('warning', `MCP server ${this.entry.name} ${message}`)
  }

  #connected(): Promise<Connection> {
    this.#opening ??= this.#open().catch((error) => {
      this.#opening = undefined
      throw error
    })
    return this.#opening
  }

  async #open(): Promise<Connection> {
    const { Connection } = await import('./connection.ts').catch(throwImportFailure)
    if (this.#disposed) throw new DshError('mcp-unavailable', 'Its entry has been changed or removed.')
    const connection: Connection = new Connection(this.entry.config, {
      inherited: this.#host.inherited,
      name: this.entry.name,
      reader: this.#host.ctx,
      currentCall: () => [...this.#calls].at(-1),
      changed: (list) => {
        // Resources are listed on demand, so only the first one changes anything here.
        if (list !== 'resources' || !this.#hasResources) this.#relist()
      },
      closed: (problem) => this.#lost(connection, problem),
      warn: (message) => this.#warn(message),
    })
    this.#connection = connection
    await connection.open()
    // After a restart the tools may differ.
    if (this.#state !== 'starting') this.#relist()
    return connection
  }

  #lost(connection: Connection, problem: string): void {
    if (this.#connection !== connection) return
    this.#connection = this.#opening = undefined
    if (this.#state === 'failed') return
    this.#state = 'stopped'
    this.#problem = problem
  }

  #relist(): void {
    if (this.#queued) return
    this.#queued = true
    const listed = this.#listings(() => this.#list())
    this.#waited = new Promise((resolve) => {
      const timer = setTimeout(() => {
        this.#warn('is slow to list its tools. They join when it answers. To wait longer, set waitMs of the row mcp.')
        resolve()
      }, this.#host.waitMs).unref()
      void listed.then(() => resolve(clearTimeout(timer)))
    })
  }

  async #list(): Promise<void> {
    try {
      const connection = await this.#connected().finally(() => {
        this.#queued = false
      })
      const [tools, resources] = await Promise.all([connection.list(), hasResources(connection)])
      this.#hasResources ||= resources
      this.instructions = connection.instructions
      await this.#register(tools)
      await this.#registerPrompts(connection)
      if (this.#connection !== connection) return
      this.#state = 'ready'
      this.#problem = undefined
    } catch (error) {
      this.#state = 'failed'
      this.#failedAt = Date.now()
      this.#problem = messageOf(error)
      this.#warn(`is not available. ${this.#problem}`)
    }
  }

  async #register(listed: ListedTool[]): Promise<void> {
    const { ctx } = this.#host
    const wanted = this.#wanted(listed)
    const stale = [...this.#registered].filter(([name, { key }]) => wanted.get(name)?.key !== key)
    await Promise.all(stale.map(([name, { remove }]) => this.#registered.delete(name) && remove()))
    for (const [name, { key, define }] of wanted) {
      if (this.#disposed || this.#registered.has(name)) continue
      try {
        this.#registered.set(name, { key, remove: ctx.tools.register(ctx, define()) })
      } catch (error) {
        throw new DshError('tool-taken', `${messageOf(error)} Rename the server in ${this.entry.file}.`)
      }
    }
  }

  /** The tools to have, by name. `key` changes whenever a tool must be registered anew. */
  #wanted(listed: ListedTool[]): Map<string, { key: string; define(): Tool }> {
    const { name: namespace, config } = this.entry
    const wanted = new Map<string, { key: string; define(): Tool }>()
    const access = () => (config.trusted ? {} : { ask: untrusted(namespace) })
    // Giving way hides a whole namespace, so it applies only where these tools alone would claim one.
    const traits = {
      namespace,
      added: true,
      readOnly: config.trusted,
      overlap: true,
      givesWay: listed.length === 0,
      access,
    }
    for (const tool of this.#hasResources ? resourceTools(this.#send) : [])
      wanted.set(tool.name, { key: String(traits.givesWay), define: () => ({ ...tool, ...traits }) })
    // A server's own tool replaces a resource tool of the same name.
    for (const tool of listed) wanted.set(tool.name, { key: JSON.stringify(tool), define: () => this.#define(tool) })
    const isChosen = (name: string): boolean =>
      (config.includeTools?.includes(name) ?? true) && !config.excludeTools.includes(name)
    return new Map([...wanted].filter(([name]) => isChosen(name)))
  }

  async #registerPrompts(connection: Connection): Promise<void> {
    const { ctx } = this.#host
    const commands = ctx.get('commands')
    if (!commands) return
    const prompts = await listPrompts(connection).catch((error) => {
      this.#warn(`could not list its prompts. ${messageOf(error)}`)
      return []
    })
    await Promise.all(this.#commands.splice(0).map((remove) => remove()))
    if (this.#disposed) return
    this.#commands = prompts.map((prompt) =>
      commands.register(
        ctx,
        promptCommand(this.entry.name, prompt, () => this.#connected()),
      ),
    )
  }

  #define(tool: ListedTool): Tool {
    const { name, config } = this.entry
    const hint = tool.annotations.readOnlyHint
    const readOnly = hint && config.trusted
    const learned = tool.outputSchema ? undefined : new LearnedType(this.#host.ctx.environment.home, name, tool)
    const ask = config.trusted ? `The MCP server ${name} does not mark ${tool.name} as read-only.` : untrusted(name)
    return {
      namespace: name,
      name: tool.name,
      description: tool.description,
      input: tool.inputSchema ?? { type: 'object' },
      output: tool.outputSchema,
      observed: learned?.shape,
      added: true,
      readOnly,
      overlap: hint || (config.concurrency ?? 1) > 1,
      access: () => (readOnly ? {} : { ask }),
      run: async (args, { call }) => {
        const send = (): Promise<Json> =>
          this.#send(call, async (connection, options) => unwrap(await connection.call(tool, args, options), call))
        const value = await (hint ? send() : this.#slots(send))
        learned?.learn(value, args)
        return value
      },
    }
  }

  readonly #send: Send = (call, request) => {
    this.#calls.add(call)
    return this.#attempt(call, request).finally(() => this.#calls.delete(call))
  }

  async #attempt<Result>(call: Call, request: Request<Result>, mayRetry = true): Promise<Result> {
    const { name, file, config } = this.entry
    const timeout = config.timeoutMs ?? (call.parent ? foreverMs : directCallMs)
    let connection: Connection | undefined
    try {
      connection = await this.#connected()
      call.signal.throwIfAborted()
      return await request(connection, { signal: call.signal, timeout })
    } catch (error) {
      if (!(error instanceof DshError) || !error.code.startsWith('mcp-')) throw error
      // The server refused the request unread, so sending it again repeats no effect.
      if (connection && error.code === 'mcp-session-lost' && mayRetry) {
        this.#lost(connection, error.message)
        await connection.close()
        return this.#attempt(call, request, false)
      }
      const problem =
        connection && error.code === 'mcp-timeout'
          ? `${call.tool.name} timed out after ${timeout} ms and was cancelled. To allow more, raise timeoutMs in ${file}.`
          : error.message
      throw new DshError(error.code, `MCP server ${name}: ${problem}`)
    }
  }
}
