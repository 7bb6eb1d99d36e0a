import { isObject } from '../base/json.ts'
import { assertSwitches, checkKeys } from '../base/known-keys.ts'
import { DshError, definePlugin, type Plugin } from '../kernel/index.ts'
import type { Outcome, ToolDefinition } from '../seams/tools.ts'
import type { Settings } from './configure.ts'
import { openSession } from './open-session.ts'

export interface BootOptions
  extends Pick<
    Settings,
    | 'cwd'
    | 'home'
    | 'preset'
    | 'model'
    | 'baseUrl'
    | 'mode'
    | 'engine'
    | 'timeout'
    | 'maxSteps'
    | 'maxTokens'
    | 'maxCost'
    | 'patch'
    | 'mcpConfig'
    | 'openapi'
    | 'addDir'
    | 'trust'
  > {
  tools?: ToolDefinition[]
  plugins?: Plugin[]
}

/** A booted harness. All its calls share one session. */
export interface Dsh {
  /** Runs one program. A program that fails is an outcome, not an exception. */
  run(code: string, options?: { signal?: AbortSignal }): Promise<Outcome>
  /** Gives the model a task. Throws a DshError if the turn does not finish. */
  ask(task: string, options?: { signal?: AbortSignal }): Promise<{ text: string; session: string }>
  /** Stops what is running, and resolves once it has stopped. */
  dispose(): Promise<void>
}

/** Every setting that a flag can give is accepted, including those that `BootOptions` leaves out. */
const optionKeys =
  `cwd home preset model baseUrl mode engine timeout maxSteps maxTokens maxCost patch mcpConfig trust addDir here
  tools plugins profile plan remote dryRun only openapi`.split(/\s+/)

const warn = (message: string): void => process.emitWarning(message, 'dsh')

function checkOptions(options: BootOptions): void {
  const subject = 'The argument of boot'
  if (!isObject(options)) throw new DshError('usage', `${subject} must be an object of options, such as { cwd }.`)
  for (const warning of checkKeys(options, optionKeys, subject, 'usage')) warn(warning)
  assertSwitches(options, ['trust', 'plan', 'dryRun'], subject, 'usage')
  for (const key of ['tools', 'plugins', 'patch', 'mcpConfig', 'openapi', 'addDir'] as const) {
    if (options[key] !== undefined && !Array.isArray(options[key]))
      throw new DshError('usage', `${subject} has a ${key} of type ${typeof options[key]}. Expected an array.`)
  }
}

export async function boot(options: BootOptions = {}): Promise<Dsh> {
  checkOptions(options)
  const { tools = [], plugins = [], ...settings } = options
  const given = definePlugin({
    name: 'boot-tools',
    inject: ['tools'],
    apply(ctx) {
      for (const tool of tools) ctx.tools.register(ctx, tool)
    },
  })
  const session = await openSession({ ...settings, plugins: [given, ...plugins], onWarning: warn })
  let disposed = false

  function assertUsable(text: unknown, what: string, options: object): void {
    for (const warning of checkKeys(options, ['signal'], `The options for ${what}`, 'usage')) warn(warning)
    if (disposed) throw new DshError('disposed', 'This harness is disposed. Boot another.')
    if (typeof text !== 'string')
      throw new DshError('usage', `Expected ${what} as a string, and received ${typeof text}.`)
  }

  return {
    async run(code, options = {}) {
      assertUsable(code, 'a program', options)
      return (await session.run({ code }, options)).outcome
    },
    async ask(task, options = {}) {
      assertUsable(task, 'a task', options)
      options.signal?.throwIfAborted()
      const { reason, text, message, code } = await session.ask({ text: task }, options)
      if (reason !== 'done') throw new DshError(code ?? `turn-${reason}`, message ?? `The turn was ${reason}.`)
      return { text, session: session.id }
    },
    dispose() {
      disposed = true
      return session.close()
    },
  }
}
