import { statSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { z } from 'zod'
import { isObject } from '../../base/json.ts'
import { nearMiss } from '../../base/nearest.ts'
import { trustedFolders } from '../../base/projects.ts'
import { parseWith, readJsonFile } from '../../base/user-files.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { Environment } from '../../seams/environment.ts'

/** The longest delay that a timer takes. */
export const foreverMs = 2 ** 31 - 1

const scalar = z.union([z.string(), z.number(), z.boolean()], 'expected a string').transform(String)
const serverSchema = z.object({
  type: z.string().optional(),
  command: z.string().min(1).optional(),
  args: z.array(scalar).default([]),
  env: z.record(z.string(), scalar).default({}),
  cwd: z.string().default('.'),
  url: z.url({ protocol: /^https?$/, error: 'expected an http or https URL' }).optional(),
  headers: z.record(z.string(), scalar).default({}),
  trusted: z.boolean().default(false),
  concurrency: z.int().min(1).optional(),
  timeoutMs: z.int().min(1).max(foreverMs).optional(),
})
const servers = z.record(z.string(), z.unknown()).optional()
const fileSchema = z.looseObject({ mcpServers: servers, servers })

export type ServerConfig = z.output<typeof serverSchema>

/** With neither `config` nor `problem`, the server is disabled. */
export interface Entry {
  name: string
  file: string
  config?: ServerConfig
  problem?: string
}

/** Throws if the file as a whole is bad. A bad entry comes back with its problem. */
export function readEntries(file: string, environment: Environment): Entry[] {
  // While a command runs, the sandbox holds the place of a missing file with a folder.
  if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) return []
  const content = readJsonFile(file, fileSchema) ?? {}
  const listed = content.mcpServers ?? content.servers
  if (!listed && Object.keys(content).length > 0)
    throw new DshError('config-invalid', `${file} has no mcpServers. Write { "mcpServers": { "NAME": { ... } } }.`)
  return Object.entries(listed ?? {}).map(([name, given]) => {
    if (isObject(given) && (given.disabled === true || given.enabled === false)) return { name, file }
    try {
      const config = parseServer(given, file, environment)
      return isThisServer(config) ? { name, file } : { name, file, config }
    } catch (error) {
      return { name, file, problem: messageOf(error) }
    }
  })
}

function parseServer(given: unknown, file: string, environment: Environment): ServerConfig {
  const { variables } = environment
  const fail = (problem: string): never => {
    throw new DshError('config-invalid', `${file}: ${problem}`)
  }
  const lookUp = (_: string, name: string, fallback?: string): string =>
    (fallback === undefined ? variables[name] : variables[name] || fallback) ??
    fail(`The variable ${name} is not set. Set it, or give a default: \${${name}:-value}.`)
  const expand = (value: unknown): unknown => {
    if (typeof value === 'string') return value.replace(/\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g, lookUp)
    if (Array.isArray(value)) return value.map(expand)
    return isObject(value) ? Object.fromEntries(Object.entries(value).map(([k, item]) => [k, expand(item)])) : value
  }
  if (!isObject(given)) return fail('Expected an object with a command or a url.')
  // Other clients keep their own keys in the same file.
  const ours = Object.keys(serverSchema.shape).map((key) => [key, expand(given[key] ?? undefined)])
  const config = parseWith(serverSchema, Object.fromEntries(ours), file)
  if (config.command === undefined && config.url === undefined) {
    const slip = Object.keys(given).find((key) => nearMiss(key, ['command', 'url']))
    fail(`It needs a command or a url${slip ? `, but has ${slip}` : ''}.`)
  }
  if (config.command !== undefined && config.url !== undefined) fail('It has a command and a url. Remove one.')
  // The error from fetch would quote the value, which is often a token.
  for (const [name, value] of Object.entries(config.headers))
    if (/[^\t\x20-\xff]/.test(value.trim())) fail(`The header ${name} has a character that HTTP does not allow.`)
  const holder = trustedFolders(environment).find((folder) => join(folder, '.mcp.json') === file)
  return { ...config, cwd: resolve(holder ?? environment.cwd, config.cwd) }
}

/** Whether an entry is plainly the `dsh mcp serve` that is reading it. */
function isThisServer({ command, args }: ServerConfig): boolean {
  const [, script, ...own] = process.argv
  const words = [command ?? '', ...args]
  const program = words.at(-own.length - 1) ?? ''
  const same = own.includes('serve') && words.slice(-own.length).join('\0') === own.join('\0')
  return same && (program === script || /(^|\/)dsh$/.test(program))
}
