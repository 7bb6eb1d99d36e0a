import { EventEmitter } from 'node:events'
import { createSharedResources } from '../../base/shared-resources.ts'
import { DshError } from '../../kernel/index.ts'
import { presetNames, type Settings } from '../../presets/configure.ts'
import type { OpenOptions } from '../../presets/open-session.ts'
import type { Harness } from '../../seams/harness.ts'
import { SessionPool } from '../../session/pool.ts'
import type { OpenQuestion } from '../../session/questions.ts'
import { isCutOff } from '../../session/unfinished.ts'
import { openInteractive } from '../cli/interactive.ts'
import { warn } from '../render/style.ts'
import type { Choices, Prompt, Status, Workspace } from './api.ts'
import { Setups } from './setup.ts'

const keptWarnings = 20

/** What the routes work with: a pool of sessions, put into the shapes of `api.ts`. */
export class Backend extends EventEmitter<{ workspace: [] }> {
  pool!: SessionPool
  setups!: Setups
  readonly #options: OpenOptions
  readonly #warnings: string[] = []

  private constructor(settings: Settings) {
    super()
    this.setMaxListeners(0)
    const onWarning = (message: string): void => this.#warn(message)
    this.#options = { profile: 'web', ...settings, flagsAre: 'defaults', shared: createSharedResources(), onWarning }
  }

  static async start(settings: Settings, idleMs?: number): Promise<Backend> {
    const backend = new Backend(settings)
    const options = backend.#options
    backend.pool = new SessionPool({
      blank: await openInteractive({ ...options, inspectOnly: true }),
      openStored: (id) => openInteractive({ ...options, preset: undefined, stored: { prefix: id } }),
      modelFlag: settings.model,
      idleMs,
    })
    backend.setups = new Setups(backend.pool, options)
    for (const event of ['tools/changed', 'rows/changed'] as const)
      backend.harness.ctx.on(event, () => void backend.emit('workspace'))
    return backend
  }

  get harness(): Harness {
    return this.pool.blank.harness
  }

  async workspace(): Promise<Workspace> {
    const { harness, agent } = this.pool.blank
    await harness.service('tools').refresh(agent)
    await harness.ctx.parallel('commands/refresh', agent)
    const tools = harness.service('tools')
    const { preset, model, mode, problem } = this.pool.blank.status()
    const commands = harness.service('commands').list()
    return {
      cwd: harness.environment.remote ?? harness.environment.cwd,
      defaults: { preset, model, mode },
      presets: presetNames(harness.environment),
      providers: harness.service('llm').providers,
      problem,
      commands: commands.map(({ name, description }) => ({ name, description })),
      sdk: await tools.declare(tools.list(agent)),
      rows: harness.service('rows').list(),
      warnings: this.#warnings,
    }
  }

  async create(choices: Partial<Choices>): Promise<string> {
    const { preset, model, mode } = choices
    if (preset && !presetNames(this.harness.environment).includes(preset))
      throw new DshError('usage', `Unknown preset ${preset}.`)
    if (model && !/^[^/\s]+\/\S+$/.test(model))
      throw new DshError('usage', 'Expected the model as PROVIDER/NAME, such as deepseek/deepseek-flash.')
    const defaults = this.pool.blank.agent
    const options = { ...this.#options, ...choices }
    // The address on the command line was given for the model there.
    if (model && providerOf(model) !== providerOf(defaults.model)) options.baseUrl = undefined
    const session = await openInteractive(options)
    if (mode && mode !== defaults.mode) session.setMode(mode)
    if (model && model !== defaults.model) session.setModel(model)
    this.pool.add(session)
    return session.id
  }

  status(id: string): Status {
    const { questions, pending, unfinished, ...rest } = this.pool.status(id)
    return {
      ...rest,
      unfinished: unfinished !== undefined,
      cutOff: isCutOff(unfinished),
      waiting: questions.map(promptOf),
      pending: pending.map(({ input, kind }) => ({ text: input.text, kind })),
    }
  }

  #warn(message: string): void {
    // Every open session's harness finds the same faults.
    if (this.#warnings.includes(message)) return
    warn(message)
    if (this.#warnings.push(message) > keptWarnings) this.#warnings.shift()
    this.emit('workspace')
  }
}

const providerOf = (model: string): string | undefined => model.split('/')[0]

function promptOf(open: OpenQuestion): Prompt {
  const { id, kind } = open
  if (kind === 'question') return { id, kind, text: open.question.text, options: open.question.options }
  const { call, reason, source, diff, lasting, scopes } = open.question
  return { id, kind, tool: call.name, args: call.args, line: call.line, reason, source, diff, lasting, scopes }
}
