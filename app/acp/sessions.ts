import { realpath } from 'node:fs/promises'
import { isAbsolute } from 'node:path'
import type {
  AgentContext,
  ClientCapabilities,
  ListSessionsRequest,
  ListSessionsResponse,
  LoadSessionResponse,
  McpServer,
  NewSessionResponse,
} from '@agentclientprotocol/sdk'
import { belongsTo } from '../../base/sessions.ts'
import { createSharedResources } from '../../base/shared-resources.ts'
import { DshError } from '../../kernel/index.ts'
import type { Settings } from '../../presets/configure.ts'
import { openSession } from '../../presets/open-session.ts'
import type { GivenServer } from '../../seams/mcp.ts'
import type { SessionController } from '../../session/controller.ts'
import { summariseSession } from '../../session/views/summary.ts'
import { noteEngine, withLogs } from '../cli/commands/shared.ts'
import { limitHeapGrowth } from '../cli/memory.ts'
import { Editor } from './editor.ts'
import { EditorSession } from './session.ts'

interface Wanted {
  cwd: string
  mcpServers?: McpServer[]
  sessionId?: string
}

const sessionsPerPage = 50

/** The sessions that one editor has open. They share the processes that check and run programs, and nothing else. */
export class EditorSessions {
  /** What the editor said that it can do. */
  capabilities: ClientCapabilities = {}
  readonly #settings: Settings
  readonly #shared = createSharedResources()
  readonly #open = new Map<string, EditorSession>()
  readonly #opening = new Set<Promise<EditorSession>>()

  constructor(settings: Settings) {
    this.#settings = { ...settings, profile: settings.profile ?? 'acp' }
  }

  find(id: string): EditorSession | undefined {
    return this.#open.get(id)
  }

  get(id: string): EditorSession {
    const session = this.find(id)
    if (!session) throw new DshError('session-unknown', `Session ${id} is not open. Load it, or start a new one.`)
    return session
  }

  async open(client: AgentContext, { cwd, mcpServers }: Wanted): Promise<NewSessionResponse> {
    const session = await this.#track(this.#start(client, { cwd, mcpServers }))
    session.greetSoon()
    return { sessionId: session.controller.id, modes: session.modes.state() }
  }

  async reopen(
    client: AgentContext,
    wanted: Wanted & { sessionId: string },
    { replay }: { replay: boolean },
  ): Promise<LoadSessionResponse> {
    // A log has one writer, and the editor may name other MCP servers this time.
    await this.find(wanted.sessionId)?.close()
    const session = await this.#track(this.#start(client, wanted))
    await session.catchUp({ replay })
    session.greetSoon()
    return { modes: session.modes.state() }
  }

  /** The stored sessions in which something happened, newest first. The cursor is a position in that order. */
  list({ cwd, cursor }: ListSessionsRequest): Promise<ListSessionsResponse> {
    const start = Number(cursor ?? 0)
    if (!Number.isInteger(start) || start < 0) throw new DshError('usage', `${cursor} is not a cursor that dsh gave.`)
    return withLogs({ ...this.#settings, cwd: cwd ?? undefined }, (logs, { environment }) => {
      const entries = logs
        .list()
        .filter(({ header }) => !header.parent && !header.dryRun && (!cwd || belongsTo(header, environment)))
      const end = start + sessionsPerPage
      const summaries = entries.slice(start, end).flatMap((entry) => summariseSession(logs, entry) ?? [])
      const sessions = summaries
        .filter(({ title }) => title !== '')
        .map((summary) => ({
          sessionId: summary.id,
          cwd: cwd ?? summary.cwd,
          title: summary.title,
          updatedAt: new Date(summary.updatedAt).toISOString(),
        }))
      return { sessions, nextCursor: end < entries.length ? String(end) : undefined }
    })
  }

  /** Masks the keys in a text that may belong to no open session. */
  async mask(text: string): Promise<string> {
    const masked = [...this.#open.values()].reduce((result, { editor }) => editor.mask(result), text)
    // This fails if the configuration is broken, which is then what the text is about.
    return withLogs(this.#settings, (_, harness) => harness.service('secrets').mask(masked)).catch(() => masked)
  }

  /** Leaves the work that is under way unfinished, so that it can be continued. Close the sessions next. */
  suspend(): void {
    for (const { controller } of this.#open.values()) controller.suspend()
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#opening)
    await Promise.allSettled([...this.#open.values()].map(({ controller }) => controller.close()))
  }

  #track(opening: Promise<EditorSession>): Promise<EditorSession> {
    this.#opening.add(opening)
    return opening.finally(() => this.#opening.delete(opening))
  }

  async #start(client: AgentContext, { cwd, mcpServers = [], sessionId }: Wanted): Promise<EditorSession> {
    if (!isAbsolute(cwd)) throw new DshError('usage', `The workspace must be an absolute path, but is "${cwd}".`)
    const editor = new Editor(client, this.capabilities)
    const onWarning = (message: string): void => editor.warn(message)
    const stored = sessionId === undefined ? undefined : { prefix: sessionId }
    const options = { ...this.#settings, cwd, stored, shared: this.#shared, onWarning }
    const controller = await openSession({ ...options, flagsAre: 'defaults' })
    try {
      const { harness, id } = controller
      if (sessionId === undefined) controller.startLog()
      else await assertIsWanted(controller, sessionId, cwd)
      editor.attach(controller)
      limitHeapGrowth(harness.ctx)
      noteEngine(harness, onWarning)
      harness.ctx.on('mcp/given', (servers) => void servers.push(...mcpServers.map(givenServer)))
      if (mcpServers.length > 0 && !harness.ctx.get('mcp'))
        onWarning("The editor's MCP servers are left out, because the row mcp is disabled.")
      // An editor knows files by the path under which it opened the folder, which may lead through a link.
      const root = harness.environment.remote ? harness.service('fs').root : cwd
      const session = new EditorSession(controller, editor, { root, modeOfFlag: this.#settings.mode })
      await session.addCommands()
      this.#open.set(id, session)
      harness.ctx.effect(() => () => void this.#open.delete(id))
      return session
    } catch (error) {
      await controller.close()
      throw error
    }
  }
}

/** A stored session works in its own folder. The editor must not show it as if it worked in another. */
async function assertIsWanted({ id, harness }: SessionController, wantedId: string, cwd: string): Promise<void> {
  const { environment } = harness
  if (id !== wantedId) throw new DshError('session-unknown', `There is no session ${wantedId}. Did you mean ${id}?`)
  if (!environment.remote && environment.cwd !== (await realpath(cwd)))
    throw new DshError(
      'usage',
      `Session ${id} works in ${environment.cwd}, not in ${cwd}. Open that folder to load it.`,
    )
}

function givenServer(server: McpServer): GivenServer {
  const byName = (pairs: { name: string; value: string }[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]))
  const config =
    'command' in server
      ? { command: server.command, args: server.args, env: byName(server.env) }
      : { type: server.type, url: server.url, headers: byName(server.headers) }
  return { name: server.name, origin: "the editor's settings", config }
}
