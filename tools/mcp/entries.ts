// Reads the servers that one file lists. It loads only once there is such a file.

import { dirname, join, resolve } from 'node:path'
import { parseEnv } from 'node:util'
import { throwImportFailure } from '../../base/install.ts'
import { isObject } from '../../base/json.ts'
import { parseJsonc } from '../../base/jsonc.ts'
import { localServersPath, serversPath, valueAt } from '../../base/mcp-files.ts'
import { nearMiss } from '../../base/nearest.ts'
import { expandHome } from '../../base/paths.ts'
import { trustedFolders } from '../../base/projects.ts'
import { parseWith, readUserText } from '../../base/user-files.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { Environment } from '../../seams/environment.ts'
import type { GivenServer } from '../../seams/mcp.ts'
import { directLaunch } from './command-line.ts'
import { type Entry, type Reader, type ServerConfig, serverSchema } from './config.ts'
import { Placeholders } from './placeholders.ts'
import { inOwnSpelling, unsupportedKeysOf } from './spellings.ts'

export async function entriesIn(file: string, { environment, secrets }: Reader): Promise<Entry[]> {
  const content = await readContent(file)
  const folder = workspaceOf(file, environment)
  const inputs = content.inputs ?? valueAt(content, ['mcp', 'inputs'])
  return Object.entries(listedIn(content, file, environment)).map(([name, given]): Entry => {
    if (isSwitchedOff(name, given, content)) return { name, file }
    const placeholders = new Placeholders({ server: name, folder, inputs, variables: environment.variables, secrets })
    try {
      if (!isObject(given)) fail(file, 'Expected an object with a command or a url.')
      const config = parseServer(filledIn(name, inOwnSpelling(given), file, placeholders), file, folder)
      return isThisServer(config) ? { name, file } : { name, file, config, ignored: unsupportedKeysOf(given) }
    } catch (error) {
      return { name, file, problem: messageOf(error), missingInputs: placeholders.missingInputs }
    }
  })
}

/** Whoever gives a server has filled in its variables already. */
export function givenEntry({ name, origin: file, config }: GivenServer, { cwd }: Environment): Entry {
  try {
    return { name, file, config: parseServer(config, file, cwd) }
  } catch (error) {
    return { name, file, problem: messageOf(error) }
  }
}

/** Fills in nothing and opens no other file, so it is safe on a file that is not trusted. */
export async function enabledNamesIn(file: string, environment: Environment): Promise<string[]> {
  const content = await readContent(file)
  const listed = Object.entries(listedIn(content, file, environment))
  return listed.filter(([name, given]) => !isSwitchedOff(name, given, content)).map(([name]) => name)
}

function fail(file: string, problem: string): never {
  throw new DshError('config-invalid', `${file}: ${problem}`)
}

async function readContent(file: string): Promise<Record<string, unknown>> {
  const text = readUserText(file)
  if (!file.endsWith('.toml')) return parseJsonc(text, file)
  const { parse } = await import('smol-toml').catch(throwImportFailure)
  try {
    return parse(text)
  } catch (error) {
    // The lines after the first quote the file, which may hold tokens.
    return fail(file, messageOf(error).split('\n')[0] ?? '')
  }
}

function listedIn(content: Record<string, unknown>, file: string, { projects }: Environment): Record<string, unknown> {
  const path = serversPath(content)
  if (!path && Object.keys(content).length > 0 && !isObject(content.projects))
    throw new DshError('config-invalid', `${file} has no mcpServers. Write { "mcpServers": { "NAME": { ... } } }.`)
  const paths = [...(path ? [path] : []), ...projects.map(({ folder }) => localServersPath(folder))]
  return Object.fromEntries(
    paths.flatMap((keys) => {
      const listed = valueAt(content, keys) ?? {}
      if (!isObject(listed)) fail(file, `${keys.join('.')} must be an object of servers.`)
      // JSON has no comments, so people write them as keys.
      return Object.entries(listed).filter(([name, given]) => typeof given !== 'string' || !/^(\/\/|[_$#])/.test(name))
    }),
  )
}

function isSwitchedOff(name: string, given: unknown, content: unknown): boolean {
  if (isObject(given) && (given.disabled === true || given.enabled === false)) return true
  // Gemini CLI has these two lists.
  const allowed = valueAt(content, ['mcp', 'allowed'])
  const excluded = valueAt(content, ['mcp', 'excluded'])
  return (Array.isArray(allowed) && !allowed.includes(name)) || (Array.isArray(excluded) && excluded.includes(name))
}

/** The project that holds the file, directly or in an editor's folder. Any other file belongs to the workspace. */
function workspaceOf(file: string, environment: Environment): string {
  const holder = trustedFolders(environment).find((folder) => join(folder, '.mcp.json') === file)
  const isEditors = /\/\.(vscode|cursor|gemini|zed|codex|roo)$/.test(dirname(file))
  const project = environment.projects.find(({ folder }) => isEditors && folder === dirname(dirname(file)))
  return holder ?? project?.folder ?? environment.cwd
}

function filledIn(
  name: string,
  given: Record<string, unknown>,
  file: string,
  placeholders: Placeholders,
): Record<string, unknown> {
  // Other clients keep their own keys in the same file.
  const ours = Object.keys(serverSchema.shape).map((key) => {
    const value = takesBareVariables(key, given) ? placeholders.addBraces(given[key]) : given[key]
    return [key, placeholders.fill(value ?? undefined)]
  })
  const unfilled = placeholders.missingInputs.map(
    ({ id, variable }) =>
      `It needs a value for \${input:${id}}. Run dsh mcp login ${name} to be asked, or set ${variable}.`,
  )
  const [problem] = [...unfilled, ...placeholders.problems]
  if (problem) fail(file, problem)
  return { ...given, ...Object.fromEntries(ours) }
}

/** In a script that follows `-c`, the shell fills in `$NAME` itself. */
function takesBareVariables(key: string, { args }: Record<string, unknown>): boolean {
  if (key === 'args') return Array.isArray(args) && !args.some((word) => /^-[a-z]*c$/.test(String(word)))
  return ['env', 'headers', 'url'].includes(key)
}

function parseServer(given: Record<string, unknown>, file: string, folder: string): ServerConfig {
  const config = parseWith(serverSchema, given, file)
  if (config.command === undefined && config.url === undefined) {
    const slip = Object.keys(given).find((key) => given[key] !== undefined && nearMiss(key, ['command', 'url']))
    fail(file, `It needs a command or a url${slip ? `, but has ${slip}` : ''}.`)
  }
  if (config.command !== undefined && config.url !== undefined) fail(file, 'It has a command and a url. Remove one.')
  // The error from fetch would quote the value, which is often a token.
  for (const [header, value] of Object.entries(config.headers))
    if (/[^\t\x20-\xff]/.test(value.trim()))
      fail(file, `The header ${header} has a character that HTTP does not allow.`)
  const fromFile = config.envFile ? parseEnv(readUserText(resolve(folder, expandHome(config.envFile)))) : {}
  const env = { ...(fromFile as Record<string, string>), ...config.env }
  const cwd = resolve(folder, expandHome(config.cwd))
  const { command, args } = config
  return { ...config, ...(command !== undefined && directLaunch({ command, args }, cwd)), env, cwd }
}

/** Whether an entry is plainly the `dsh mcp serve` that is reading it. */
function isThisServer({ command, args }: ServerConfig): boolean {
  const [, script, ...own] = process.argv
  const words = [command ?? '', ...args]
  const program = words.at(-own.length - 1) ?? ''
  const same = own.includes('serve') && words.slice(-own.length).join('\0') === own.join('\0')
  return same && (program === script || /(^|\/)dsh$/.test(program))
}
