import { isObject } from '../base/json.ts'
import { ModuleFiles } from '../providers/modules/index.ts'
import { configure, environmentOf, type Settings } from './configure.ts'
import { pluginOf } from './plugins.ts'

export interface DumpedRow {
  use: string
  config?: unknown
  disabled?: true
  /** The layers that made it, first to last. */
  layers: string[]
}

/** The rows that these settings give, checked, with defaults filled in and secrets hidden. */
export async function dumpConfig(settings: Settings): Promise<Record<string, DumpedRow>> {
  const environment = environmentOf(settings)
  const modules = new ModuleFiles(environment)
  const dumped: Record<string, DumpedRow> = {}
  for (const row of await configure(settings, environment)) {
    const config = row.disabled
      ? row.config
      : ((await pluginOf(row, environment.cwd, modules)).config?.parse(row.config) ?? row.config)
    dumped[row.id] = {
      use: row.use,
      ...(isObject(config) && Object.keys(config).length > 0 && { config: redact(config, false) }),
      ...(row.disabled && { disabled: true }),
      layers: row.layers.map(({ name }) => name),
    }
  }
  return dumped
}

function redact(value: unknown, secret: boolean): unknown {
  if (typeof value === 'string')
    return secret
      ? '(hidden)'
      : value.replace(/(:\/\/)[^/@\s]+@/, '$1(hidden)@').replace(/(:\/\/\S*\?)\S+/, '$1(hidden)')
  if (Array.isArray(value)) return value.map((item) => redact(item, secret))
  if (!isObject(value)) return value
  const hides = (key: string): boolean =>
    secret || /(key|token|secret|password|authorization|credentials?)$|^(headers|env)$/i.test(key)
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, redact(item, hides(key))]))
}
