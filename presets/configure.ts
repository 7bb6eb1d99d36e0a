import { existsSync, readdirSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { DshError } from '../kernel/index.ts'
import { realPath } from '../providers/disk.ts'
import { parseAddress } from '../providers/ssh/address.ts'
import type { Mode } from '../seams/agent.ts'
import type { Engine } from '../seams/code-runtime.ts'
import type { Environment } from '../seams/environment.ts'
import { didYouMean } from '../seams/nearest.ts'
import { bundles, presets, profiles } from './bundles.ts'
import { type ComposedRow, compose, type Layer, layerOf, type Patch, readYaml } from './layers.ts'
import { isTrusted } from './trust.ts'

/** What flags can set. */
export interface Settings {
  cwd?: string
  home?: string
  profile?: string
  preset?: string
  patch?: string[]
  model?: string
  baseUrl?: string
  mode?: Mode
  engine?: Engine
  timeout?: number
  maxSteps?: number
  maxTokens?: number
  maxCost?: number
  mcpConfig?: string[]
  plan?: boolean
  remote?: string
  trust?: boolean
  dryRun?: boolean
}

/** The sandbox and the snapshots work on this machine's files only. */
const remoteRows: Patch = {
  subprocess: { use: 'ssh-subprocess' },
  fs: { use: 'ssh-fs' },
  sandbox: { disabled: true },
  snapshots: { disabled: true },
}

export function environmentOf(settings: Settings): Environment {
  const cwd = realPath(resolve(settings.cwd ?? '.'))
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new DshError('usage', `The workspace ${cwd} is not a folder.`)
  const home = realPath(resolve(settings.home ?? (process.env.DSH_HOME || join(homedir(), '.dsh-code'))))
  const { preset = 'code', dryRun = false, trust } = settings
  return {
    cwd,
    remote: settings.remote === undefined ? undefined : parseAddress(settings.remote).url,
    home,
    preset: /\.ya?ml$/.test(preset) ? resolve(preset) : preset,
    dryRun,
    trusted: trust ?? isTrusted(home, cwd),
    variables: process.env,
  }
}

/** The files of configuration that apply if they exist, first to last. */
export function configFiles({ home, cwd, trusted }: Environment): string[] {
  return [join(home, 'config.yaml'), ...(trusted ? [join(cwd, '.dsh', 'config.yaml')] : [])]
}

export async function configure(
  settings: Settings,
  environment: Environment,
  extra: Layer[] = [],
): Promise<ComposedRow[]> {
  const { profile = 'headless', patch = [] } = settings
  if (!Object.hasOwn(profiles, profile)) throw unknown('profile', profile, Object.keys(profiles))
  const files = [...configFiles(environment).filter((file) => existsSync(file)), ...patch.map((file) => resolve(file))]
  const rows = compose([
    ...(profiles[profile] ?? []).map((name) => ({ name: `bundle ${name}`, patch: bundles[name] })),
    // Also before the files, so that what they set for these rows reaches the remote providers.
    ...(environment.remote ? [{ name: 'remote', patch: remoteRows }] : []),
    ...(await presetLayers(environment.preset, environment)),
    ...(await Promise.all(files.map(async (file) => layerOf(file, await readYaml(file))))),
    { name: 'flags', patch: flagPatch(settings) },
    ...extra,
  ])
  return rows.map(withoutRemoteSettings)
}

/** One file of configuration serves runs with and without `--remote`. */
function withoutRemoteSettings(row: ComposedRow): ComposedRow {
  if (!['subprocess', 'fs', 'overlay-fs'].includes(row.use)) return row
  const kept = Object.entries(row.config).filter(([key]) => !['args', 'maxSessions', 'ripgrep'].includes(key))
  return { ...row, config: Object.fromEntries(kept) }
}

function presetFolders({ trusted, cwd, home }: Environment): string[] {
  return [...(trusted ? [join(cwd, '.dsh')] : []), home].map((folder) => join(folder, 'presets'))
}

export function presetNames(environment: Environment): string[] {
  const files = presetFolders(environment)
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder))
  const own = files.filter((name) => name.endsWith('.yaml')).map((name) => name.slice(0, -5))
  return [
    ...new Set([...Object.keys(presets), ...own, ...(environment.preset.startsWith('/') ? [environment.preset] : [])]),
  ]
}

/** A user's preset is a layer in a file. `extends` names the preset that it starts from. */
export async function presetLayers(name: string, environment: Environment, seen: string[] = []): Promise<Layer[]> {
  if (Object.hasOwn(presets, name)) return [{ name: `preset ${name}`, patch: presets[name] ?? {} }]
  const file = name.startsWith('/')
    ? name
    : presetFolders(environment)
        .map((folder) => join(folder, `${name}.yaml`))
        .find(existsSync)
  if (!file) throw unknown('preset', name, presetNames(environment))
  if (seen.includes(file)) throw new DshError('config-invalid', `${file} extends itself.`)
  const { extends: base = 'code', ...rows } = await readYaml(file)
  return [...(await presetLayers(String(base), environment, [...seen, file])), layerOf(file, rows)]
}

function flagPatch(settings: Settings): Patch {
  const { model, baseUrl, mode, engine, timeout, maxSteps, maxTokens, maxCost, mcpConfig, dryRun } = settings
  const configs = {
    llm: { model, baseUrl },
    agents: { mode },
    'agent-loop': { maxSteps },
    plan: { start: settings.plan },
    budget: { maxTokens, maxCost },
    mcp: { files: mcpConfig?.map((file) => resolve(file)) },
    'code-runtime': { engine, timeoutSeconds: timeout },
  }
  const given = Object.entries(configs).filter(([, config]) =>
    Object.values(config).some((value) => value !== undefined),
  )
  return {
    ...Object.fromEntries(given.map(([id, config]) => [id, { config }])),
    ...(dryRun && { fs: { use: 'overlay-fs' } }),
    ...(settings.remote && remoteRows),
  }
}

function unknown(kind: string, name: string, known: string[]): DshError {
  return new DshError(
    'usage',
    `Unknown ${kind} ${name}.${didYouMean(name, known)} The ${kind}s are ${known.join(', ')}.`,
  )
}
