import { dirname, resolve } from 'node:path'
import { z } from 'zod'
import { isObject } from '../base/json.ts'
import { nearest } from '../base/nearest.ts'
import { expandHome } from '../base/paths.ts'
import { parseWith, readYamlFile } from '../base/user-files.ts'
import { DshError } from '../kernel/index.ts'
import { builtins } from './builtins.ts'
import { deleteEmptyKeys, describeSlip } from './slips.ts'

const change = z.strictObject({
  use: z.string().min(1).optional(),
  config: z.record(z.string(), z.unknown()).nullish(),
  disabled: z.boolean().optional(),
})

export type Patch = Record<string, z.output<typeof change>>

export interface Layer {
  /** A file's path, or words such as `preset code`. */
  name: string
  /** What a package is looked for from. */
  folder?: string
  patch: Patch
}

export interface ComposedRow {
  id: string
  use: string
  folder?: string
  config: Record<string, unknown>
  disabled: boolean
  /** The layers that touched it, first to last. */
  layers: Layer[]
}

export async function readYaml(file: string): Promise<Record<string, unknown>> {
  const value = await readYamlFile(file)
  if (isObject(value)) return value
  throw new DshError('config-invalid', `${file} must map row ids to { use, config, disabled }.`)
}

export function layerOf(file: string, rows: Record<string, unknown>): Layer {
  const folder = dirname(file)
  for (const [id, row] of Object.entries(rows)) {
    const slip = change.nullable().safeParse(row).success ? undefined : describeSlip(id, row)
    if (slip) throw new DshError('config-invalid', `${file}: ${slip}`)
  }
  const parsed = parseWith(z.record(z.string(), change.nullable()), rows, file)
  const policy = parsed.policy?.config
  if (Array.isArray(policy?.addDirs))
    policy.addDirs = policy.addDirs.map((path) =>
      path && typeof path === 'string' ? resolve(folder, expandHome(path)) : path,
    )
  const located = (use?: string): string | undefined =>
    use && /^[.~/]/.test(use) ? resolve(folder, expandHome(use)) : use
  return {
    name: file,
    folder,
    patch: Object.fromEntries(Object.entries(parsed).map(([id, row]) => [id, { ...row, use: located(row?.use) }])),
  }
}

/** Later layers win. Objects merge key by key, and lists replace, except that rules of policy add up. */
export function compose(layers: Layer[]): ComposedRow[] {
  const rows = new Map<string, ComposedRow>()
  for (const layer of layers) {
    for (const [id, { use, config, disabled }] of Object.entries(layer.patch)) {
      const old = rows.get(id)
      if (!old && !use) {
        const message = `${layer.name}: Unknown row ${id}. The nearest is ${nearest(id, rows.keys())}. A new row needs "use".`
        throw new DshError('config-invalid', message)
      }
      // The config of one plugin means nothing to another.
      const kept = old && (!use || use === old.use) ? old : { use: use ?? '', folder: layer.folder, config: {} }
      const given = structuredClone(config ?? {})
      const builtin = builtins.get(kept.use)
      // Before the merge, so that an empty key leaves what earlier layers gave.
      if (builtin) deleteEmptyKeys(given, builtin)
      const merged = merge(kept.config, given, id === 'policy')
      rows.set(id, {
        ...kept,
        id,
        config: merged,
        disabled: disabled ?? old?.disabled ?? false,
        layers: [...(old?.layers ?? []), layer],
      })
    }
  }
  const llm = rows.get('llm')
  if (llm) dropForeignAddress(llm)
  return [...rows.values()]
}

function merge(
  base: Record<string, unknown>,
  over: Record<string, unknown>,
  addLists: boolean,
): Record<string, unknown> {
  const entries = Object.entries(over).flatMap(([key, value]) => {
    const old = base[key]
    if (value === undefined) return []
    if (addLists && Array.isArray(old) && Array.isArray(value)) return [[key, [...old, ...value]]]
    return [[key, isObject(old) && isObject(value) ? merge(old, value, addLists) : value]]
  })
  return { ...base, ...Object.fromEntries(entries) }
}

/** An address that was given together with one vendor's model must not receive another vendor's key. */
function dropForeignAddress({ config, layers }: ComposedRow): void {
  const provider = (model: unknown): string | undefined => String(model).split('/')[0]
  const given = layers.map(({ patch }) => patch.llm?.config).findLast((other) => other?.baseUrl)
  if (given?.model && provider(given.model) !== provider(config.model)) delete config.baseUrl
}
