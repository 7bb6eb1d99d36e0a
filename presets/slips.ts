// The usual slips in a file of configuration: a setting in the wrong place, and a list with nothing left in it.

import { zodKeysAt } from '../base/issues.ts'
import { isObject } from '../base/json.ts'
import type { Plugin } from '../kernel/index.ts'
import { isZod } from '../tools/core/zod-schema.ts'
import { builtins } from './builtins.ts'

const squash = (key: string): string => key.toLowerCase().replace(/[-_]/g, '')

/** What other agents call things that dsh keeps elsewhere. The keys are squashed. */
const elsewhere = new Map([
  ['mcpservers', 'MCP servers go in .mcp.json or $DSH_HOME/mcp.json.'],
  ['apikey', "A key goes in its vendor's variable, such as DEEPSEEK_API_KEY."],
  ['permissions', 'Write: policy: { config: { allow: [...], ask: [...], deny: [...] } }'],
  ['provider', 'Write: llm: { config: { model: PROVIDER/NAME } }'],
  ['preset', 'Choose a preset with --preset.'],
])

function settingsOf({ config }: Plugin): string[] {
  return config && isZod(config) ? zodKeysAt(config, []) : []
}

/** Says where a setting belongs, or nothing if no built-in row has it. The row `near` is preferred if it does. */
export function whereItGoes(key: string, value: unknown, near?: string): string | undefined {
  const places = [...builtins.values()].flatMap((plugin) =>
    settingsOf(plugin)
      .filter((setting) => squash(setting) === squash(key))
      .map((setting) => ({ row: plugin.name, setting })),
  )
  if (places.length === 0) return elsewhere.get(squash(key))
  // Several rows have a model of their own, but the one that people mean is the agent's.
  const preferred = places.find(({ row }) => row === near) ?? places.find(({ row }) => row === 'llm')
  // Other values are not repeated, because they may be secret.
  const shown = typeof value === 'string' && ['model', 'mode'].includes(key) ? value : '...'
  const forms = (preferred ? [preferred] : places).map(
    ({ row, setting }) => `${row}: { config: { ${setting}: ${shown} } }`,
  )
  return `Write: ${forms.join(' or ')}`
}

/** Describes the slip in one top-level entry of a layer, if it is a known one. */
export function describeSlip(id: string, value: unknown): string | undefined {
  if (value === null) return undefined
  const isRow = isObject(value) && ['use', 'config', 'disabled'].some((key) => key in value)
  if (!builtins.has(id) && !isRow) {
    const advice = whereItGoes(id, value)
    return advice && `${id} is not a row. ${advice}`
  }
  if (typeof value === 'boolean') return `Row ${id} cannot be ${value}. Write: ${id}: { disabled: ${!value} }`
  if (!isObject(value)) {
    const settings = settingsOf(builtins.get(id) as Plugin)
    const known = settings.length > 0 ? ` Its settings are ${settings.join(', ')}.` : ''
    return `Row ${id} must be a map. Write: ${id}: { config: { SETTING: VALUE } }.${known}`
  }
  for (const [key, setting] of Object.entries(value)) {
    const advice = ['use', 'config', 'disabled'].includes(key) ? undefined : whereItGoes(key, setting, id)
    if (advice) return `Unknown key ${id}.${key}. ${advice}`
  }
  return undefined
}

/**
 * YAML reads a key whose entries are all commented out as null. Where the plugin expects a list or a map, this deletes
 * the key. Any other null stays an error: `{ tool: write, path: }` must not turn into a wider rule.
 */
export function deleteEmptyKeys(config: Record<string, unknown>, { config: schema }: Plugin): void {
  if (!schema || !isZod(schema) || !hasNull(config)) return
  for (const issue of schema.safeParse(config).error?.issues ?? []) {
    if (issue.code !== 'invalid_type' || !['array', 'record', 'object'].includes(issue.expected)) continue
    let parent: unknown = config
    for (const step of issue.path.slice(0, -1)) parent = Object(parent)[step]
    const key = String(issue.path.at(-1))
    if (isObject(parent) && parent[key] === null) delete parent[key]
  }
}

function hasNull(value: unknown): boolean {
  return value === null || (typeof value === 'object' && Object.values(value).some(hasNull))
}
