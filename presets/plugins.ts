import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { z } from 'zod'
import { describeIssues, unknownKey, zodKeysAt } from '../base/issues.ts'
import { didYouMean } from '../base/nearest.ts'
import { assertPlugin, DshError, type Plugin } from '../kernel/index.ts'
import type { Modules } from '../seams/modules.ts'
import { droppedKeys, isZod } from '../tools/core/zod-schema.ts'
import { builtins } from './builtins.ts'
import type { ComposedRow } from './layers.ts'
import { deleteEmptyKeys, whereItGoes } from './slips.ts'

const noConfig = z.strictObject({})

/** Finds the plugin that a row names, and checks the row's config against it. */
export async function pluginOf(row: ComposedRow, cwd: string, modules: Modules): Promise<Plugin> {
  const origin = row.layers.findLast(({ patch }) => patch[row.id]?.use)?.name
  if (row.use.startsWith('/') && !existsSync(row.use)) {
    throw new DshError('config-invalid', `${origin}: Row ${row.id} uses ${row.use}, which does not exist.`)
  }
  const check = (value: unknown): Plugin => {
    assertPlugin(value, `The default export of ${row.use}`)
    return value
  }
  const plugin =
    builtins.get(row.use) ??
    (row.use.startsWith('/') ? await modules.load(row.use, check) : check(await loadPackage(row, cwd, origin)))
  // Only now is the schema of a user's plugin known.
  deleteEmptyKeys(row.config, plugin)
  assertConfig(row, plugin)
  return plugin
}

async function loadPackage({ id, use, folder }: ComposedRow, cwd: string, origin?: string): Promise<unknown> {
  let path: string
  try {
    path = createRequire(join(cwd, 'x')).resolve(use, { paths: [folder ?? cwd] })
  } catch {
    const hint = didYouMean(use, builtins.keys()) || ' A path begins with "./".'
    throw new DshError(
      'config-invalid',
      `${origin}: Row ${id} uses ${use}, which is neither a built-in plugin nor an installed package.${hint}`,
    )
  }
  return (await import(pathToFileURL(path).href)).default
}

/** The error names the layer that set the faulty key. */
function assertConfig({ id, config, layers }: ComposedRow, plugin: Plugin): void {
  // A flag is meant for the built-in plugin, and one that replaces it need not know of it.
  if (!builtins.has(plugin.name) && layers.at(-1)?.name === 'flags') return
  const schema = plugin.config ?? noConfig
  if (!isZod(schema) || (Object.keys(config).length === 0 && builtins.get(plugin.name) === plugin)) return
  const keysAt = (path: PropertyKey[]): string[] => zodKeysAt(schema, path)
  const [dropped] = droppedKeys(schema, config, [])
  const [issue] = schema.safeParse(config).error?.issues ?? []
  const key = dropped?.[0] ?? issue?.path[0] ?? (issue?.code === 'unrecognized_keys' ? issue.keys[0] : undefined)
  if (!dropped && !issue) return
  const layer = layers.findLast(({ patch }) => patch[id]?.config?.[String(key)] !== undefined) ?? layers.at(-1)
  const prefix = ['config']
  const fault = dropped
    ? unknownKey([...prefix, ...dropped], keysAt(dropped.slice(0, -1)))
    : describeIssues(issue ? [issue] : [], keysAt, prefix)
  const misplaced = builtins.has(plugin.name) && typeof key === 'string' && !keysAt([]).includes(key)
  const advice = misplaced ? whereItGoes(key, config[key]) : undefined
  throw new DshError('config-invalid', `${layer?.name}, row ${id}: ${fault}${advice ? ` ${advice}` : ''}`)
}
