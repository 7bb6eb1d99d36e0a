import { existsSync, readdirSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, parse, resolve } from 'node:path'
import { didYouMean } from '../base/nearest.ts'
import { expandHome, isInside } from '../base/paths.ts'
import { trustedFolders } from '../base/projects.ts'
import { DshError } from '../kernel/index.ts'
import { realPath } from '../providers/disk.ts'
import { type Mode, modes } from '../seams/agent.ts'
import type { Engine } from '../seams/code-runtime.ts'
import type { Environment } from '../seams/environment.ts'
import { builtinToolsPatch, seesWorkspace } from './builtin-tools.ts'
import { bundles, presets, profiles } from './bundles.ts'
import { type ComposedRow, compose, type Layer, layerOf, type Patch, readYaml } from './layers.ts'
import { apisOfFlags } from './openapi-flag.ts'
import { anchorLayer, findYaml, foldersFromRoot, yamlSpellings } from './projects.ts'
import { canonicalAddress, remoteRows, withoutOtherRemotesSettings } from './remote.ts'
import { schemaLayer } from './schema-flag.ts'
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
  /** Each is `NAME=FILE_OR_URL`. */
  openapi?: string[]
  addDir?: string[]
  /** A file with the JSON Schema of the output that each turn must end with. */
  schema?: string
  /** Goes on in `cwd` with a stored session whose own folder has gone. */
  here?: boolean
  plan?: boolean
  remote?: string
  /** The E2B sandbox of the stored session that is to go on. */
  remoteId?: string
  /** The harness is only looked at and does no work, so no E2B sandbox is started for it. */
  inspectOnly?: boolean
  trust?: boolean
  dryRun?: boolean
  /** One layer of configuration, as in a `--patch` file. */
  config?: Record<string, unknown>
  /** The built-in tools to offer, by name, or `false` for none. By default, all. */
  builtinTools?: false | string[]
  privateSession?: string
}

export function environmentOf(settings: Settings): Environment {
  const cwd = realPath(resolve(settings.cwd ?? '.'))
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new DshError('usage', `The workspace ${cwd} is not a folder.`)
  const home = realPath(resolve(settings.home ?? (process.env.DSH_HOME || join(homedir(), '.dsh-code'))))
  if (settings.addDir?.some((path) => typeof path !== 'string' || path === ''))
    throw new DshError('usage', '--add-dir needs the path of a folder.')
  const { preset = 'code', dryRun = false, trust } = settings
  return {
    cwd,
    remote: settings.remote === undefined ? undefined : canonicalAddress(settings.remote),
    remoteId: settings.remoteId,
    inspectOnly: settings.inspectOnly,
    home,
    addDirs: settings.addDir && [...new Set(settings.addDir.map((path) => realPath(resolve(expandHome(path)))))],
    preset: /\.ya?ml$/.test(preset) ? resolve(preset) : preset,
    dryRun,
    trusted: trust ?? isTrusted(home, cwd),
    projects: foldersFromRoot(cwd).map((folder) => ({ folder, trusted: trust ?? isTrusted(home, folder) })),
    variables: process.env,
    privateSession: settings.privateSession,
    hidesWorkspace: !seesWorkspace(settings.builtinTools),
  }
}

function configFolders(environment: Environment): string[] {
  return [...new Set([environment.home, ...trustedFolders(environment).map((folder) => join(folder, '.dsh'))])]
}

/** The files of configuration that apply if they exist, first to last. */
export function configFiles(environment: Environment): string[] {
  return configFolders(environment).flatMap((folder) => yamlSpellings(folder, 'config'))
}

function configLayers(environment: Environment): Promise<Layer[]> {
  const files = configFolders(environment).flatMap((folder) => findYaml(folder, 'config') ?? [])
  return Promise.all(files.map(async (file) => placed(layerOf(file, await readYaml(file)), environment)))
}

/** The paths in a layer from above the workspace start at its own folder. On a remote there is no such folder. */
function placed(layer: Layer, environment: Environment): Layer {
  const { cwd, home, remote } = environment
  const holder = trustedFolders(environment).find((folder) => isInside(join(folder, '.dsh'), layer.name))
  return !holder || holder === cwd || join(holder, '.dsh') === home || remote ? layer : anchorLayer(layer, holder)
}

export async function configure(
  settings: Settings,
  environment: Environment,
  extra: Layer[] = [],
): Promise<ComposedRow[]> {
  const { profile = 'headless', patch = [], config, builtinTools } = settings
  if (!Object.hasOwn(profiles, profile)) throw unknown('profile', profile, Object.keys(profiles))
  const rows = compose([
    ...(profiles[profile] ?? []).map((name) => ({ name: `bundle ${name}`, patch: bundles[name] })),
    // Also before the files, so that what they set for these rows reaches the remote providers.
    ...(environment.remote ? [{ name: 'remote', patch: remoteRows(environment.remote) }] : []),
    ...(await presetLayers(environment.preset, environment)),
    ...(builtinTools === undefined ? [] : [{ name: 'builtinTools', patch: builtinToolsPatch(builtinTools) }]),
    ...(await configLayers(environment)),
    ...(await Promise.all(patch.map((file) => resolve(file)).map(async (file) => layerOf(file, await readYaml(file))))),
    ...(config ? [configLayer(config, environment)] : []),
    { name: 'flags', patch: flagPatch(settings) },
    ...(settings.schema === undefined ? [] : [await schemaLayer(settings.schema)]),
    ...extra,
  ])
  return rows.map(withoutOtherRemotesSettings)
}

/** The mode that the flags and the user's own configuration give, whatever a workspace's says. */
export async function configuredMode(settings: Settings): Promise<Mode> {
  const rows = await configure(settings, environmentOf({ ...settings, trust: false }))
  const configured = rows.find(({ id }) => id === 'agents')?.config.mode ?? 'workspace-write'
  return modes.find((mode) => mode === configured) ?? 'read-only'
}

/** Its relative paths start at the workspace. */
function configLayer(config: Record<string, unknown>, { cwd }: Environment): Layer {
  return { ...layerOf(join(cwd, 'the option config'), config), name: 'the option config' }
}

/** Nearest first. */
function presetFolders(environment: Environment): string[] {
  return configFolders(environment)
    .reverse()
    .map((folder) => join(folder, 'presets'))
}

export function presetNames(environment: Environment): string[] {
  const files = presetFolders(environment)
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder))
  const own = files.filter((name) => /\.ya?ml$/.test(name)).map((name) => parse(name).name)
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
        .map((folder) => findYaml(folder, name))
        .find(Boolean)
  if (!file) throw unknown('preset', name, presetNames(environment))
  if (seen.includes(file)) throw new DshError('config-invalid', `${file} extends itself.`)
  const { extends: base = 'code', ...rows } = await readYaml(file)
  // A preset that is named by its path is like a patch, wherever it lies.
  const layer = name === file ? layerOf(file, rows) : placed(layerOf(file, rows), environment)
  return [...(await presetLayers(String(base), environment, [...seen, file])), layer]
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
    openapi: { apis: settings.openapi && apisOfFlags(settings.openapi) },
    'code-runtime': { engine, timeoutSeconds: timeout },
  }
  const given = Object.entries(configs).filter(([, config]) =>
    Object.values(config).some((value) => value !== undefined),
  )
  return {
    ...Object.fromEntries(given.map(([id, config]) => [id, { config }])),
    ...(dryRun && { fs: { use: 'overlay-fs' } }),
    ...(settings.remote && remoteRows(settings.remote)),
  }
}

function unknown(kind: string, name: string, known: string[]): DshError {
  return new DshError(
    'usage',
    `Unknown ${kind} ${name}.${didYouMean(name, known)} The ${kind}s are ${known.join(', ')}.`,
  )
}
