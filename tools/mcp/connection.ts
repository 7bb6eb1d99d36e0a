import {
  type Client,
  INTERNAL_ERROR,
  isJSONRPCRequest,
  METHOD_NOT_FOUND,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client'
import { z } from 'zod'
import { limitBytes, limitEventBytes } from '../../base/bounded.ts'
import { type Fetch, proxyFetch } from '../../base/proxy.ts'
import { brief } from '../../base/text.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { JsonObject } from '../../seams/json.ts'
import { type ClientOwner, createClient } from './client.ts'
import type { ServerConfig } from './config.ts'
import { maxMessageMb, messageTooLarge } from './lines.ts'
import { SignIn } from './oauth.ts'
import { resultSchema, type ToolResult } from './result.ts'
import { ProcessTransport } from './stdio.ts'

const maxPages = 10_000
const schema = z.record(z.string(), z.unknown()).optional().catch(undefined)
// Looser than the SDK's, which refuses a whole list for one odd tool.
const toolSchema = z.object({
  name: z.string().min(1),
  description: z.string().catch(''),
  inputSchema: schema,
  outputSchema: schema,
  annotations: z.object({ readOnlyHint: z.boolean() }).catch({ readOnlyHint: false }),
})
const pageSchema = z.looseObject({ nextCursor: z.string().nullish() })
/** How long the tools wait to learn whether their server has resources. */
const firstPageMs = 3000

type RequestOptions = { signal?: AbortSignal; timeout?: number }

export type ListedTool = z.output<typeof toolSchema>

interface Owner extends ClientOwner {
  /** The variables that a process gets besides those of its entry. */
  inherited: Record<string, string>
  closed(problem: string): void
  warn(message: string): void
}

/** When a response stream breaks for good, the SDK leaves its call waiting. This fails the call. */
class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message) || message.method !== 'tools/call') return super.send(message, options)
    const error = { code: INTERNAL_ERROR, message: 'The connection ended before the answer. The call may have run.' }
    const onRequestStreamEnd = (): void => {
      options?.onRequestStreamEnd?.()
      // The client ignores a second answer to one request.
      this.onmessage?.({ jsonrpc: '2.0', id: message.id, error })
    }
    return super.send(message, { ...options, onRequestStreamEnd })
  }
}

/** One run of a server's process, or one HTTP session. It fails with errors worded for the user. */
export class Connection {
  readonly #config: ServerConfig
  readonly #owner: Owner
  #client!: Client
  #transport: Transport | undefined
  readonly #signIn: SignIn | undefined
  readonly #send: Fetch
  #closing = false
  #sentTooMuch = false

  constructor(config: ServerConfig, owner: Owner) {
    this.#config = config
    this.#owner = owner
    this.#send = proxyFetch(owner.reader.environment.variables)
    this.#signIn = config.url ? new SignIn(config.url, owner.reader) : undefined
  }

  async open(): Promise<void> {
    try {
      await this.#negotiate().catch((error) => this.#tryOlderTransport(error))
      this.#client.onclose = () => this.#owner.closed(this.#ending() ?? 'The connection closed.')
    } catch (error) {
      const explained = this.#explain(error)
      await this.close()
      throw explained
    }
  }

  get instructions(): string {
    return this.#client.getInstructions()?.trim() ?? ''
  }

  offers(capability: 'tools' | 'resources' | 'prompts'): boolean {
    return Boolean(this.#client.getServerCapabilities()?.[capability])
  }

  async list(): Promise<ListedTool[]> {
    const tools = new Map<string, ListedTool>()
    const listed = this.offers('tools') ? await this.listAll('tools/list', 'tools') : []
    for (const { data } of listed.map((tool) => toolSchema.safeParse(tool))) {
      if (!data) this.#owner.warn('lists a tool with no name, which is left out.')
      else if (!tools.has(data.name)) tools.set(data.name, data)
    }
    return [...tools.values()]
  }

  /** The items under `key`, from every page of a list. */
  async listAll(method: string, key: string, options?: RequestOptions): Promise<unknown[]> {
    const pages: unknown[][] = []
    const cursors = new Set<string>()
    let cursor: string | undefined
    do {
      const page = await this.#page(method, key, cursor, options)
      pages.push(page.items)
      cursor = page.next
      if (cursor !== undefined && (cursors.has(cursor) || cursors.add(cursor).size > maxPages)) {
        this.#owner.warn(`repeats a cursor or never ends its list of ${key}, so the list may be incomplete.`)
        break
      }
    } while (cursor !== undefined)
    return pages.flat()
  }

  /** Empty if the server fails to give it promptly. */
  async firstPage(method: string, key: string): Promise<unknown[]> {
    const page = await this.#page(method, key, undefined, { timeout: firstPageMs }).catch(() => undefined)
    return page?.items ?? []
  }

  async request<Result>(
    method: string,
    params: JsonObject,
    schema: z.ZodType<Result>,
    options?: RequestOptions,
  ): Promise<Result> {
    try {
      return await this.#client.request({ method, params }, schema, options)
    } catch (error) {
      options?.signal?.throwIfAborted()
      throw this.#explain(error)
    }
  }

  async call(
    tool: ListedTool,
    args: JsonObject,
    options: { signal: AbortSignal; timeout: number },
  ): Promise<ToolResult> {
    const params = { name: tool.name, arguments: args }
    try {
      if (this.#client.getProtocolEra() !== 'modern')
        return await this.#client.request({ method: 'tools/call', params }, resultSchema, options)
      // callTool copies arguments into headers, as the newer protocol asks. The pipeline checks the output.
      const toolDefinition = { name: tool.name, inputSchema: { ...tool.inputSchema, type: 'object' as const } }
      return resultSchema.parse(await this.#client.callTool(params, { ...options, toolDefinition }))
    } catch (error) {
      options.signal.throwIfAborted()
      throw this.#explain(error)
    }
  }

  async close(): Promise<void> {
    this.#closing = true
    const transport = this.#transport
    if (transport instanceof StreamableHTTPClientTransport) {
      const giveUp = setTimeout(() => transport.close(), 300)
      await transport.terminateSession().catch(() => {})
      clearTimeout(giveUp)
    }
    await transport?.close()
  }

  async #page(
    method: string,
    key: string,
    cursor?: string,
    options?: RequestOptions,
  ): Promise<{ items: unknown[]; next?: string }> {
    try {
      const page = await this.#client.request(
        { method, params: cursor === undefined ? {} : { cursor } },
        pageSchema,
        options,
      )
      const items = page[key]
      if (!Array.isArray(items)) throw new Error(`Its answer to ${method} has no list of ${key}.`)
      return { items, next: page.nextCursor ?? undefined }
    } catch (error) {
      options?.signal?.throwIfAborted()
      // Many servers have resources and no templates, or the reverse.
      if (key !== 'tools' && error instanceof ProtocolError && error.code === METHOD_NOT_FOUND) return { items: [] }
      throw this.#explain(error)
    }
  }

  /** Probing first would start most servers twice, so only one that refuses the handshake is probed. */
  async #negotiate(): Promise<void> {
    await this.#connect('legacy').catch(async (error) => {
      const refused = error instanceof ProtocolError || (error instanceof SdkHttpError && error.status === 400)
      if (!refused || this.#closing) throw error
      await this.#connect('auto')
    })
  }

  /** An entry with no type may mean either transport. If SSE fails too, the first error says more. */
  async #tryOlderTransport(error: unknown): Promise<void> {
    const refused = error instanceof SdkHttpError && [400, 404, 405].includes(error.status)
    if (!refused || this.#config.type !== undefined || this.#closing) throw error
    await this.#transport?.close()
    await this.#connect('legacy', 'sse').catch(() => Promise.reject(error))
  }

  async #connect(mode: 'legacy' | 'auto', type = this.#config.type): Promise<void> {
    const { command = '', args, cwd, env, url, headers } = this.#config
    const { inherited } = this.#owner
    this.#client = createClient(mode, this.#config, this.#owner)
    const Http = type === 'sse' ? SSEClientTransport : HttpTransport
    this.#transport = url
      ? new Http(new URL(url), { requestInit: { headers }, fetch: (address, init) => this.#fetch(address, init) })
      : new ProcessTransport({ command, args, cwd, env: { ...inherited, ...env } })
    await this.#client.connect(this.#transport)
  }

  /** The SDK would buffer a body, or one event of a stream, of any size. */
  async #fetch(url: string | URL, init?: RequestInit): Promise<Response> {
    const response = await (this.#signIn?.send(this.#send, url, init) ?? this.#send(url, init))
    if (!response.body) return response
    const isStream = response.ok && response.headers.get('content-type')?.startsWith('text/event-stream')
    const limit = (isStream ? limitEventBytes : limitBytes)(maxMessageMb * 2 ** 20, () => {
      this.#sentTooMuch = true
      void this.#transport?.close()
      return new Error(messageTooLarge)
    })
    return new Response(response.body.pipeThrough(limit), response)
  }

  #ending(): string | undefined {
    if (this.#sentTooMuch) return messageTooLarge
    return this.#transport instanceof ProcessTransport ? this.#transport.ending : undefined
  }

  /** A server that refuses a token may quote it. */
  #withoutHeaders(text: string): string {
    const values = Object.values(this.#config.headers).map((value) => value.trim().replace(/^\S+ +/, ''))
    return values.filter((value) => value.length >= 8).reduce((rest, value) => rest.replaceAll(value, '(hidden)'), text)
  }

  #explain(error: unknown): DshError {
    const signInAdvice = ` Check the headers of its entry, or sign in with: dsh mcp login ${this.#owner.name}.`
    if (error instanceof SseError && error.code === 401)
      return new DshError('mcp-error', `It answered HTTP 401.${signInAdvice}`)
    if (error instanceof ProtocolError) return new DshError('mcp-error', error.message)
    if (error instanceof SdkHttpError) {
      const lost = [400, 404].includes(error.status) && this.#transport?.sessionId !== undefined
      const fix = [401, 403].includes(error.status) ? signInAdvice : ''
      const message = `It answered HTTP ${error.status}.${fix} ${brief(this.#withoutHeaders(error.message), 300)}`
      return new DshError(lost ? 'mcp-session-lost' : 'mcp-error', message)
    }
    if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout)
      return new DshError('mcp-timeout', 'It did not answer in time.')
    const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : ''
    return new DshError('mcp-unavailable', this.#ending() ?? `${messageOf(error)}${cause}`)
  }
}
