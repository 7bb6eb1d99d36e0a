import { existsSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { isObject } from '../base/json.ts'
import { expandHome } from '../base/paths.ts'
import { statIfReachable } from '../base/stat.ts'
import { DshError } from '../kernel/index.ts'
import type { Layer } from './layers.ts'
import { anchorDocument } from './openapi-flag.ts'

/**
 * The folders whose `.dsh/` and `.mcp.json` apply in `cwd`, from the root of its repository down. A worktree, a
 * submodule or a nested clone is a repository of its own. Outside any repository there is only `cwd`.
 */
export function foldersFromRoot(cwd: string): string[] {
  const folders: string[] = []
  for (let folder = cwd; ; folder = dirname(folder)) {
    folders.unshift(folder)
    // The sandbox's placeholder is a folder named .git too, but it has no HEAD.
    if (statIfReachable(join(folder, '.git'))?.isFile() || existsSync(join(folder, '.git', 'HEAD'))) return folders
    if (dirname(folder) === folder) return [cwd]
  }
}

export function yamlSpellings(folder: string, name: string): string[] {
  return [join(folder, `${name}.yaml`), join(folder, `${name}.yml`)]
}

/** `NAME.yaml` or `NAME.yml`, whichever exists. Throws if both do, because either choice would drop the other's rules. */
export function findYaml(folder: string, name: string): string | undefined {
  const [file, rival] = yamlSpellings(folder, name).filter((path) => existsSync(path))
  if (rival) throw new DshError('config-invalid', `Both ${file} and ${rival} exist. Merge them into one.`)
  return file
}

/** Makes the relative paths in the layer of a folder above the workspace mean what they would in that folder. */
export function anchorLayer(layer: Layer, folder: string): Layer {
  const patch = structuredClone(layer.patch)
  for (const kind of ['allow', 'ask', 'deny']) {
    const rules = patch.policy?.config?.[kind]
    for (const rule of Array.isArray(rules) ? rules : []) {
      if (!isObject(rule) || typeof rule.path !== 'string') continue
      rule.from = typeof rule.from === 'string' ? resolve(folder, expandHome(rule.from)) : (rule.from ?? folder)
    }
  }
  const mcp = patch.mcp?.config
  if (Array.isArray(mcp?.files))
    mcp.files = mcp.files.map((file) => (typeof file === 'string' ? resolve(folder, file) : file))
  const apis = patch.openapi?.config?.apis
  for (const api of isObject(apis) ? Object.values(apis) : []) {
    if (isObject(api) && typeof api.document === 'string') api.document = anchorDocument(api.document, folder)
  }
  return { ...layer, patch }
}
