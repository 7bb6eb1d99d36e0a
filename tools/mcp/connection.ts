import {
  Client,
  INTERNAL_ERROR,
  isJSONRPCRequest,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client'
import { z } from 'zod'
import { limitBytes, limitEventBytes } from '../../base/bounded.ts'
import { brief } from '../../base/text.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { JsonObject } from '../../seams/json.ts'
import type { ServerConfig } from './config.ts'
import { maxMessageMb, messageTooLarge } from './lines.ts'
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
const pageSchema = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() })

export type ListedTool = z.output<typeof toolSchema>

interface Owner {
  /** The variables that a process gets besides those of its entry. */
  inherited: Record<string, string>
  changed(): void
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
  #closing = false
  #sentTooMuch = false

  constructor(config: ServerConfig, owner: Owner) {
    this.#config = config
    this.#owner = owner
  }

  async open(): Promise<void> {
    try {
      // Probing first would start most servers twice, so only one that refuses the handshake is probed.
      await this.#connect('legacy').catch(async (error) => {
        const refused = error instanceof ProtocolError || (error instanceof SdkHttpError && error.status === 400)
        if (!refused || this.#closing) throw error
        await this.#connect('auto')
      })
      this.#client.onclose = () => this.#owner.closed(this.#ending() ?? 'The connection closed.')
    } catch (error) {
      const explained = this.#explain(error)
      await this.close()
      throw explained
    }
  }

  async list(): Promise<ListedTool[]> {
    const tools = new Map<string, ListedTool>()
    const cursors = new Set<string>()
    let cursor: string | undefined
    while (this.#client.getServerCapabilities()?.tools) {
      const page = await this.#client
        .request({ method: 'tools/list', params: cursor === undefined ? {} : { cursor } }, pageSchema)
        .catch((error) => Promise.reject(this.#explain(error)))
      for (const { data } of page.tools.map((tool) => toolSchema.safeParse(tool))) {
        if (!data) this.#owner.warn('lists a tool with no name, which is left out.')
        else if (!tools.has(data.name)) tools.set(data.name, data)
      }
      cursor = page.nextCursor ?? undefined
      if (cursor === undefined) break
      if (cursors.has(cursor) || cursors.add(cursor).size > maxPages) {
        this.#owner.warn('repeats a cursor or never ends its list of tools, so the list may be incomplete.')
        break
      }
    }
    return [...tools.values()]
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

  async #connect(mode: 'legacy' | 'auto'): Promise<void> {
    const { command = '', args, cwd, env, url, headers, type } = this.#config
    const { changed, inherited } = this.#owner
    const listChanged = { tools: { autoRefresh: false, debounceMs: 0, onChanged: changed } }
    this.#client = new Client({ name: 'dsh', version: '0.1.0' }, { versionNegotiation: { mode }, listChanged })
    // Some servers notify without having said that they would.
    this.#client.setNotificationHandler('notifications/tools/list_changed', changed)
    const Http = type === 'sse' ? SSEClientTransport : HttpTransport
    this.#transport = url
      ? new Http(new URL(url), { requestInit: { headers }, fetch: (address, init) => this.#fetch(address, init) })
      : new ProcessTransport({ command, args, cwd, env: { ...inherited, ...env } })
    await this.#client.connect(this.#transport)
  }

  /** The SDK would buffer a body, or one event of a stream, of any size. */
  async #fetch(url: string | URL, init?: RequestInit): Promise<Response> {
    const response = await fetch(url, init)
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

  #explain(error: unknown): DshError {
    if (error instanceof ProtocolError) return new DshError('mcp-error', error.message)
    if (error instanceof SdkHttpError) {
      const lost = [400, 404].includes(error.status) && this.#transport?.sessionId !== undefined
      const fix = [401, 403].includes(error.status) ? ' Check the headers of its entry.' : ''
      const message = `It answered HTTP ${error.status}.${fix} ${brief(error.message, 300)}`
      return new DshError(lost ? 'mcp-session-lost' : 'mcp-error', message)
    }
    if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout)
      return new DshError('mcp-timeout', 'It did not answer in time.')
    const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : ''
    return new DshError('mcp-unavailable', this.#ending() ?? `${messageOf(error)}${cause}`)
  }
}
