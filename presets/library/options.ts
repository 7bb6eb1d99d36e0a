// The options of the library, and the checks on them. A misspelt option is an error, since it may be a lost guard.
import { isObject } from '../../base/json.ts'
import { assertSwitches, checkKeys } from '../../base/known-keys.ts'
import { DshError, type Plugin } from '../../kernel/index.ts'
import type { ToolDefinition } from '../../seams/tools.ts'
import type { Settings } from '../configure.ts'
import type { AiToolSet } from './ai-tools.ts'

export interface BootOptions<Tools = ToolDefinition[]>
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
    | 'config'
    | 'builtinTools'
  > {
  /** dsh's own kind of tools, or a tool set of the AI SDK. */
  tools?: Tools
  plugins?: Plugin[]
  /** The key for the provider of `model`, in place of one from the environment. */
  apiKey?: string
}

/** Every setting that a flag can give is accepted, including those that `BootOptions` leaves out. */
const optionKeys =
  `cwd home preset model baseUrl mode engine timeout maxSteps maxTokens maxCost patch mcpConfig trust addDir here
  apiKey config builtinTools tools plugins profile plan remote dryRun only openapi`.split(/\s+/)

export const warn = (message: string): void => process.emitWarning(message, 'dsh')

export function checkOptionKeys(options: unknown, known: string[], subject: string): void {
  if (!isObject(options)) throw new DshError('usage', `${subject} must be an object, with keys such as ${known[0]}.`)
  for (const warning of checkKeys(options, known, subject, 'usage')) warn(warning)
}

export function assertType(isRight: boolean, name: string, value: unknown, expected: string): void {
  if (value !== undefined && !isRight)
    throw new DshError('usage', `The option ${name} has the type ${typeof value}. Expected ${expected}.`)
}

export function checkBootOptions(options: BootOptions<ToolDefinition[] | AiToolSet>): void {
  checkOptionKeys(options, optionKeys, 'The argument of boot')
  assertSwitches(options, ['trust', 'plan', 'dryRun'], 'The argument of boot', 'usage')
  for (const key of ['plugins', 'patch', 'mcpConfig', 'openapi', 'addDir'] as const)
    assertType(Array.isArray(options[key]), key, options[key], 'an array')
  const { tools, apiKey, config, builtinTools } = options
  const isToolSet = isObject(tools) && Object.values(tools).every(isObject)
  assertType(Array.isArray(tools) || isToolSet, 'tools', tools, 'an array, or a tool set of the AI SDK')
  assertType(typeof apiKey === 'string' && apiKey.trim() !== '', 'apiKey', apiKey, 'a key that is not empty')
  assertType(isObject(config), 'config', config, 'an object of rows')
  assertType(builtinTools === false || Array.isArray(builtinTools), 'builtinTools', builtinTools, 'false, or names')
}
