// The library's entry. Each session has a tree of plugins of its own, and all share one pool of program runners.
import { randomBytes } from 'node:crypto'
import { createSharedResources } from '../../base/shared-resources.ts'
import { DshError, definePlugin, type Plugin } from '../../kernel/index.ts'
import type { Mode } from '../../seams/agent.ts'
import type { Outcome, Tool, ToolDefinition } from '../../seams/tools.ts'
import type { SessionController } from '../../session/controller.ts'
import { type OpenOptions, openSession } from '../open-session.ts'
import { type AiToolSet, fromAiTools } from './ai-tools.ts'
import { assertType, type BootOptions, checkBootOptions, checkOptionKeys, warn } from './options.ts'
import {
  type Approver,
  type AskOptions,
  type AskResult,
  ask,
  type DshSession,
  librarySession,
  type RunOptions,
  run,
} from './session.ts'

export interface SessionOptions {
  /** The whole id of a stored session, to go on with it. */
  id?: string
  cwd?: string
  mode?: Mode
  /** Answers this session's requests for approval. Without it, they are denied. */
  approve?: Approver
}

/** A booted harness. Its own `run` and `ask` share one session. */
export interface Dsh {
  /** Runs one program. A program that fails is an outcome, not an exception. */
  run(code: string, options?: RunOptions): Promise<Outcome>
  /** Gives the model a task. Throws a DshError if the turn does not finish. */
  ask(task: string, options?: AskOptions): Promise<AskResult>
  /** Opens a session that runs beside the others, and shares no approval, variable or saved program with them. */
  open(options?: SessionOptions): Promise<DshSession>
  /** Stops what is running in every session, and resolves once it has stopped. */
  dispose(): Promise<void>
}

export async function boot(options: BootOptions<ToolDefinition[] | AiToolSet> = {}): Promise<Dsh> {
  checkBootOptions(options)
  const { tools = [], plugins = [], apiKey, ...settings } = options
  const given = toolsPlugin(Array.isArray(tools) ? tools : await fromAiTools(tools))
  const common = { ...settings, plugins: [given, ...plugins], shared: createSharedResources(), onWarning: warn }
  const own = await openSession(common)
  const library = new Library(own, common)
  try {
    if (apiKey !== undefined) library.useKey(apiKey.trim())
  } catch (error) {
    await own.close()
    throw error
  }
  return {
    run: async (code, given) => run(library.ownSession(), code, given),
    ask: async (task, given) => ask(library.ownSession(), task, given),
    open: (given) => library.open(given),
    dispose: () => library.dispose(),
  }
}

/** The tools count as added, so that a large number of them is indexed and searched, and not all put in the prompt. */
function toolsPlugin(tools: Tool[]): Plugin {
  const added = tools.map((tool) =>
    typeof tool?.run === 'function' ? { ...tool, name: tool.name, added: true, run: tool.run.bind(tool) } : tool,
  )
  return definePlugin({
    name: 'boot-tools',
    inject: ['tools'],
    apply(ctx) {
      for (const tool of added) ctx.tools.register(ctx, tool)
    },
  })
}

class Library {
  readonly #own: SessionController
  readonly #common: OpenOptions
  readonly #sessions = new Set<Promise<SessionController>>()
  #key: { variable: string; value: string } | undefined
  #disposed: Promise<void> | undefined

  constructor(own: SessionController, common: OpenOptions) {
    this.#own = own
    // Every session's harness finds the same faults in the configuration.
    const said = new Set<string>()
    function warnOnce(message: string): void {
      if (!said.has(message)) warn(message)
      said.add(message)
    }
    this.#common = { ...common, onWarning: warnOnce }
  }

  /** The key is for the provider of the booted model, whichever model a stored session used. */
  useKey(value: string): void {
    const llm = this.#own.harness.service('llm')
    const [provider = ''] = llm.model.split('/')
    const variable = llm.keyVariable?.(provider)
    if (!variable) throw new DshError('usage', `apiKey was given, but provider ${provider} takes no key.`)
    this.#key = { variable, value }
    this.#own.harness.service('secrets').use?.(variable, value)
  }

  ownSession(): SessionController {
    if (this.#disposed) throw new DshError('disposed', 'This harness is disposed. Boot another.')
    return this.#own
  }

  async open(options: SessionOptions = {}): Promise<DshSession> {
    checkOptionKeys(options, ['id', 'cwd', 'mode', 'approve'], 'The argument of open')
    const { id, approve } = options
    assertType(typeof id === 'string', 'id', id, 'a string')
    assertType(typeof approve === 'function', 'approve', approve, 'a function')
    const opening = this.#openController(options)
    this.#sessions.add(opening)
    const controller = await opening.catch((error) => {
      this.#sessions.delete(opening)
      throw error
    })
    if (approve)
      controller.respondWith({
        approve: async (question) => approve({ ...question, tool: question.call.name, args: question.call.args }),
      })
    return librarySession(controller, {
      open: (forkId) => this.open({ id: forkId, mode: controller.agent.ownMode, approve }),
      close: () => controller.close().finally(() => this.#sessions.delete(opening)),
    })
  }

  dispose(): Promise<void> {
    const closeAll = async (): Promise<void> => {
      await Promise.allSettled([...this.#sessions].map(async (opening) => (await opening).close()))
      await this.#own.close()
    }
    this.#disposed ??= closeAll()
    return this.#disposed
  }

  async #openController({ id, cwd, mode }: SessionOptions): Promise<SessionController> {
    const { harness } = this.ownSession()
    // A prefix must not be enough: on a server, it would open somebody else's session.
    if (id !== undefined && harness.service('sessions').resolve(id) !== id)
      throw new DshError('session-unknown', `There is no session ${id}. Give the whole id.`)
    const key = this.#key
    const controller = await openSession({
      ...this.#common,
      cwd: cwd ?? harness.environment.cwd,
      mode: mode ?? this.#common.mode,
      stored: id === undefined ? undefined : { prefix: id },
      flagsAre: mode === undefined ? 'defaults' : undefined,
      privateSession: id ?? randomBytes(6).toString('hex'),
      onStarted: (started) => key && started.service('secrets').use?.(key.variable, key.value),
    })
    controller.startLog()
    return controller
  }
}
