import { posix } from 'node:path'
import pLimit, { type LimitFunction } from 'p-limit'
import { z } from 'zod'
import { isHidden } from '../../../base/paths.ts'
import { codeOf, DshError, type Injected } from '../../../kernel/index.ts'
import type { Agent, Mode } from '../../../seams/agent.ts'
import type { Call } from '../../../seams/tools.ts'
import { type Located, locate, missing, readText } from '../text-files.ts'
import { languageIds } from './protocol.ts'
import type { Server } from './server.ts'

const serverConfig = z.strictObject({
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  extensions: z.array(z.string().min(1)).min(1),
  languageId: z.string().optional(),
  /** A server runs code and reads files that the agent chooses, so it is confined like a command. */
  sandbox: z.boolean().default(true),
})

export const config = z.strictObject({
  servers: z.record(z.string(), serverConfig).default({}),
  timeoutMs: z
    .int()
    .min(1)
    .max(2 ** 31 - 1)
    .default(60_000),
})

type Settings = z.output<typeof serverConfig>
type Needs = Injected<'fs' | 'subprocess'>
interface Slot {
  queue: LimitFunction
  server?: Server
  mode?: Mode
}

const projectFile = /\.(json|toml|mod)$/
const handles = ({ extensions }: Settings, path: string): boolean =>
  extensions.some((extension) => path.endsWith(extension.replace(/^\.?/, '.')))

/** Each agent's language servers, started when first needed. */
export class Servers {
  readonly #ctx: Needs
  readonly #config: z.output<typeof config>
  readonly #slots = new Map<Agent, Map<string, Slot>>()

  constructor(ctx: Needs, settings: z.output<typeof config>) {
    this.#ctx = ctx
    this.#config = settings
  }

  /** Puts a question to the server for a file, once that server has seen the workspace as it is now. */
  async about<Result>(
    call: Call,
    given: string,
    ask: (server: Server, text: string) => Promise<Result>,
  ): Promise<Result> {
    const { fs } = this.#ctx
    const file = await locate(fs, call, given)
    // In this mode only deny rules hide a file. Policy has already asked about a secret one.
    if (isHidden(call.agent.ctx, { tool: call.name, mode: 'full-access' }, file.real))
      throw new DshError('file-denied', `A deny rule forbids reading ${file.path}.`)
    const [name, settings] = this.#settingsFor(file)
    const text = ((await readText(fs, file)) ?? (await missing(this.#ctx.fs, file))).text.replace(/^\uFEFF/, '')
    const extension = posix.extname(file.real).slice(1)
    const own = this.#slots.get(call.agent) ?? new Map<string, Slot>()
    const slot = own.get(name) ?? { queue: pLimit(1) }
    this.#slots.set(call.agent, own.set(name, slot))
    const attempt = async (): Promise<Result> => {
      const server = await this.#ready(slot, name, settings, call)
      const files = await fs.list(fs.root, call.signal)
      return server.exchange(call.signal, async () => {
        await server.refresh(files.filter((path) => handles(settings, path) || projectFile.test(path)))
        await server.show(file.real, settings.languageId ?? languageIds[extension] ?? extension, text)
        return ask(server, text)
      })
    }
    return slot.queue(() =>
      attempt().catch((error) => (codeOf(error) === 'lsp-exited' ? attempt() : Promise.reject(error))),
    )
  }

  /** Of one agent, or of all. */
  async stop(agent?: Agent): Promise<void> {
    for (const [owner, own] of this.#slots) {
      if (agent && owner !== agent) continue
      this.#slots.delete(owner)
      await Promise.all([...own.values()].map(({ server }) => server?.stop()))
    }
  }

  #settingsFor({ real, path }: Located): [string, Settings] {
    const all = Object.entries(this.#config.servers)
    const found = all.find(([, settings]) => handles(settings, real))
    if (found) return found
    const known = all.flatMap(([, { extensions }]) => extensions).join(', ')
    throw new DshError('lsp-no-server', `No language server is configured for ${path}, only for ${known}.`)
  }

  async #ready(slot: Slot, name: string, settings: Settings, call: Call): Promise<Server> {
    if (slot.server?.running && slot.mode === call.agent.mode) return slot.server
    await slot.server?.stop()
    const { fs, subprocess } = this.#ctx
    const { Server } = await import('./server.ts')
    const command = { argv: [settings.command, ...settings.args], cwd: fs.root, stdin: true }
    slot.mode = call.agent.mode
    const child = await (settings.sandbox
      ? call.agent.ctx.waterfall('shell/spawn', { call, command }, (last) => subprocess.spawn(last.command))
      : subprocess.spawn(command))
    const server = new Server(name, child, this.#config.timeoutMs)
    slot.server = server
    try {
      await server.exchange(call.signal, () => server.initialize(fs.root))
    } catch (error) {
      await server.stop()
      throw error
    }
    return server
  }
}
