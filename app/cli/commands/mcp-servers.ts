// `dsh mcp add`, `remove`, `list`, `login` and `logout`.
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { Writable } from 'node:stream'
import { parseJsonc } from '../../../base/jsonc.ts'
import { plural } from '../../../base/text.ts'
import { DshError } from '../../../kernel/index.ts'
import { environmentOf } from '../../../presets/configure.ts'
import { skippedForTrust } from '../../../presets/trust.ts'
import { plain, plainJson } from '../../render/plain.ts'
import { print, warn } from '../../render/style.ts'
import { ServerList } from './mcp-list-file.ts'
import { openBrowser } from './open-browser.ts'
import { type Flags, interruption, withHarness } from './shared.ts'

type Scope = 'user' | 'project' | 'local'

interface EditFlags extends Flags {
  scope?: Scope
  transport?: 'stdio' | 'http' | 'sse'
  env?: string[]
  header?: string[]
  clientId?: string
  callbackPort?: number
}

export async function add([name = '', ...words]: string[], flags: EditFlags): Promise<number> {
  return save(name, entryOf(words, flags), flags)
}

export async function addJson([name = '', json, ...more]: string[], flags: EditFlags): Promise<number> {
  if (json === undefined || more.length > 0) throw new DshError('usage', "Write: dsh mcp add-json NAME '{ ... }'")
  const entry = parseJsonc(json, 'The entry')
  if (!['command', 'url', 'httpUrl', 'serverUrl'].some((key) => entry[key]))
    throw new DshError('usage', 'The entry needs a command or a url.')
  return save(name, entry, flags)
}

function save(name: string, entry: object, flags: EditFlags): number {
  if (!/^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u.test(name) || name === '__proto__')
    throw new DshError('usage', `${name} cannot name a server. Use letters, digits, dots, hyphens and underscores.`)
  const list = listOf(flags.scope ?? 'user', flags)
  if (list.has(name)) throw new DshError('usage', `${list.file} already has ${name}. First run: dsh mcp remove ${name}`)
  list.add(name, entry)
  print(plain(`Added ${name} to ${list.file}.`))
  if (flags.scope === 'project') for (const message of skippedForTrust(environmentOf(flags))) warn(message)
  return 0
}

export async function remove(name: string, flags: EditFlags): Promise<number> {
  const scopes: Scope[] = flags.scope ? [flags.scope] : ['local', 'project', 'user']
  const holders = scopes.filter((scope) => listOf(scope, flags).has(name))
  const [scope] = holders
  if (!scope) throw new DshError('usage', `There is no MCP server ${name} in the scope ${scopes.join(' or ')}.`)
  if (holders.length > 1) throw new DshError('usage', `${name} is in the scopes ${holders.join(' and ')}. Add --scope.`)
  const list = listOf(scope, flags)
  list.remove(name)
  print(plain(`Removed ${name} from ${list.file}.`))
  return 0
}

export async function list(flags: Flags): Promise<number> {
  const servers = await withHarness(flags, ({ service }) => service('mcp').status())
  const lines = servers.map(({ name, state, tools, file, problem }) => {
    const detail = problem ? `. ${problem}` : `, ${plural(tools, 'tool')}`
    return `${name} (${file}): ${state}${detail}`
  })
  print(
    flags.json
      ? plainJson(servers)
      : plain(lines.join('\n')) || 'No MCP servers are configured. See: dsh mcp add --help',
  )
  return 0
}

export function login(name: string, flags: Flags & { open: boolean }): Promise<number> {
  return withHarness(flags, async ({ service }) => {
    const signal = interruption()
    const input = hiddenInput(signal)
    const open = (url: string): void => {
      warn('Sign in at this address, in a browser on this machine:')
      print(url)
      if (flags.open) openBrowser(url, service('secrets'))
    }
    await service('mcp').login?.(name, { ask: input.ask, open, signal }).finally(input.close)
    print(plain(`The credentials for ${name} are saved.`))
    return 0
  })
}

export async function logout(name: string, flags: Flags): Promise<number> {
  await withHarness(flags, ({ service }) => service('mcp').logout?.(name))
  print(plain(`dsh holds no OAuth tokens for ${name}.`))
  return 0
}

function listOf(scope: Scope, flags: Flags): ServerList {
  const { cwd, home, projects } = environmentOf(flags)
  if (scope === 'project') return new ServerList(join(cwd, '.mcp.json'), { shared: true })
  return new ServerList(join(home, 'mcp.json'), {
    project: scope === 'local' ? (projects[0]?.folder ?? cwd) : undefined,
  })
}

function entryOf(words: string[], flags: EditFlags): object {
  // In `--env A=1 B=2 -- command`, the second pair arrives as a word.
  const start = words.findIndex((word) => !/^\w+=/.test(word))
  const [target, ...args] = start < 0 ? [] : words.slice(start)
  if (!target) throw new DshError('usage', 'Write: dsh mcp add NAME -- COMMAND [ARGS...], or dsh mcp add NAME URL')
  const variables = [...(flags.env ?? []), ...words.slice(0, start)]
  const isUrl = /^https?:\/\//i.test(target)
  const { transport: type, clientId, callbackPort, header } = flags
  if (type === 'stdio' || (!type && !isUrl)) {
    if (header || clientId || callbackPort)
      throw new DshError('usage', '--header, --client-id and --callback-port are for a server with a URL.')
    return { command: target, args, env: pairsOf(variables, '=', '--env KEY=value') }
  }
  if (!isUrl || !URL.canParse(target)) throw new DshError('usage', `${target} is not an http or https URL.`)
  if (args.length > 0 || variables.length > 0)
    throw new DshError('usage', 'A server with a URL takes no arguments or --env. Repeat --header for each header.')
  const oauth = clientId || callbackPort ? { clientId, callbackPort } : undefined
  // Claude Code needs a type, and may share the file.
  const guessed = /\/sse\/?$/.test(new URL(target).pathname) ? 'sse' : 'http'
  return { type: type ?? guessed, url: target, headers: pairsOf(header ?? [], ':', '--header "Name: value"'), oauth }
}

function pairsOf(texts: string[], separator: string, form: string): Record<string, string> | undefined {
  const pairs = texts.map((text) => {
    const at = text.indexOf(separator)
    if (at < 1) throw new DshError('usage', `Write it as ${form}.`)
    const value = text.slice(at + 1)
    return [text.slice(0, at).trim(), separator === ':' ? value.trim() : value]
  })
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined
}

/** Reads answers from stdin without showing them. It touches stdin only once there is a question. */
function hiddenInput(signal: AbortSignal): { ask(question: string): Promise<string | undefined>; close(): void } {
  let lines: AsyncIterator<string> | undefined
  let close = (): void => {}
  return {
    async ask(question) {
      if (!lines) {
        const output = new Writable({ write: (_chunk, _encoding, done) => done() })
        const reader = createInterface({ input: process.stdin, output, terminal: process.stdin.isTTY, signal })
        lines = reader[Symbol.asyncIterator]()
        close = () => reader.close()
      }
      // The terminal has stopped echoing by here, so a quick paste is not shown either.
      warn(`${question} (what you type is not shown):`)
      return (await lines.next()).value
    },
    close: () => close(),
  }
}
