// Finds the files in `.dsh/` and `$DSH_HOME` that look meant for dsh and have no effect, such as a `config.json` or a
// plugin with no row. Notes, data and programs for `dsh run` may lie there too, and are left alone.

import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { basename, dirname, join, parse, relative } from 'node:path'
import { nearMiss } from '../base/nearest.ts'
import { displayPath } from '../base/paths.ts'
import { statIfReachable } from '../base/stat.ts'
import type { Environment } from '../seams/environment.ts'
import type { RowState } from '../seams/modules.ts'
import { builtins } from './builtins.ts'
import { unreadFilesOfOtherAgents } from './other-agents-files.ts'
import { needsTrust } from './trust.ts'

const ownFolders = ['tools', 'programs', 'presets', 'commands', 'agents']
const source = /\.[cm]?[jt]sx?$/
const yaml = /\.ya?ml$/i
const maxDepth = 3
const maxBytes = 2 ** 18

/** One sentence for each unused file, which says how to put it to use. */
export function unusedFiles({ cwd, home, projects }: Environment, rows: RowState[]): string[] {
  const used = new Set(rows.flatMap(({ use, layers }) => [use, ...layers]))
  // What a folder without trust would use is not known, and it has been named as skipped already.
  const known = projects.filter(({ folder, trusted }) => trusted || needsTrust(folder).length === 0)
  const folders = new Set([home, ...known.map(({ folder }) => join(folder, '.dsh'))])
  const unused = [...folders].flatMap((folder) =>
    adviceFor(folder, folder === home, used).map(
      ([path, advice]) => `${displayPath(cwd, path)} is not used. ${advice}`,
    ),
  )
  return [...unused, ...unreadFilesOfOtherAgents(cwd)]
}

function adviceFor(folder: string, isHome: boolean, used: Set<string>): [path: string, advice: string][] {
  const entries = entriesOf(folder)
  // The home's other folders are dsh's own stores, and large.
  const searched = entries.filter(
    (path) => !isHome || statIfReachable(path)?.isFile() || ['plugins', 'tools', 'presets'].includes(basename(path)),
  )
  const files = searched.flatMap((path) => filesUnder(path, maxDepth))
  const texts = new Map(
    files.filter((file) => source.test(file) || yaml.test(file)).map((file) => [file, textOf(file)]),
  )
  return [...new Set([...entries, ...files])].flatMap((path): [string, string][] => {
    if (used.has(path)) return []
    const name = relative(folder, path)
    const advice = adviceForBrokenLink(path) ?? adviceByName(path, name, isHome) ?? adviceByContent(path, name, texts)
    return advice ? [[path, advice]] : []
  })
}

/** A link that leads nowhere passes for a missing file, so the rules or hooks behind it would vanish in silence. */
function adviceForBrokenLink(path: string): string | undefined {
  if (statIfReachable(path) || !lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return undefined
  return `It is a link to ${readlinkSync(path)}, which cannot be reached.`
}

function adviceByName(path: string, name: string, isHome: boolean): string | undefined {
  if (/^(commands|agents)\/.*\.(toml|txt|ya?ml|json)$/.test(name)) return 'A command or a subagent is a .md file.'
  if (dirname(name) === 'presets' && /\.(json|toml)$/.test(name)) return 'A preset is a .yaml file.'
  if (dirname(name) === 'tools' && /\.(c[jt]s|[jt]sx)$/.test(name) && textOf(path).includes('defineTool'))
    return 'A tool is a .ts, .mts, .js or .mjs file.'
  if (dirname(name) !== '.' || /^(config\.ya?ml|tsconfig\.json)$/.test(name)) return undefined
  if (statIfReachable(path)?.isDirectory()) {
    if (name === 'skills') return 'Skills go in .agents/skills.'
    const meant = ownFolders.find(
      (own) => own !== name && nearMiss(name, [own]) && Math.abs(own.length - name.length) < 2,
    )
    return meant && `Did you mean ${meant}?`
  }
  if (/^\.?mcp([-_.]?servers)?\.(jsonc?|ya?ml)$/i.test(name) && !(isHome && name === 'mcp.json'))
    return `MCP servers go in ${isHome ? 'mcp.json' : '.mcp.json, beside the folder .dsh'}.`
  if (/^\.?hooks?\.(json[c5]?|ya?ml|toml)$/i.test(name) && name !== 'hooks.json') return 'Hooks go in hooks.json.'
  if (!isHome && /^agents\.md$/i.test(name)) return 'Instructions go in AGENTS.md, beside the folder .dsh.'
  const stem = /^\.?([^.]+)(\.local)?(\.(ya?ml|json[c5]?|toml|ini))?(\.txt)?$/i.exec(name)?.[1]
  const isConfig = stem && nearMiss(stem, ['config', 'settings', 'policy', 'permissions'])
  return isConfig ? 'Configuration is read from config.yaml.' : undefined
}

function adviceByContent(path: string, name: string, texts: Map<string, string>): string | undefined {
  const text = texts.get(path)
  if (text === undefined || /^config\.ya?ml$|\.(d|test|spec)\.\w+$|(^|\/)_/.test(name)) return undefined
  if (yaml.test(name)) {
    const keys = [...text.matchAll(/^([\w-]+):\s*\{?\s*(config|use|disabled):/gm)].map((match) => match[1] ?? '')
    return dirname(name) !== 'presets' && keys.some((key) => builtins.has(key))
      ? 'Move its rows to config.yaml, or the file to presets/, or name it with --patch.'
      : undefined
  }
  if (isMentioned(path, texts)) return undefined
  if (
    /\bdefinePlugin\s*\(|export default\s*\{[\s\S]*\bapply\b/.test(text) &&
    !['tools', 'programs'].includes(dirname(name))
  )
    return `A plugin needs a row in config.yaml: ${parse(name).name}: { use: ./${name} }`
  if (!/\bdefineTool\s*\(/.test(text) || dirname(name) === 'tools') return undefined
  if (!name.startsWith('tools/')) return 'A tool is loaded from the folder tools/.'
  return /\.tool\.m?[jt]s$/.test(name)
    ? undefined
    : 'A tool is loaded from the folder tools/, or from a subfolder if its name ends in .tool.ts.'
}

/** Whether another file imports this one, or a preset that is not in use has a row for it. */
function isMentioned(path: string, texts: Map<string, string>): boolean {
  const { name, dir } = parse(path)
  const stem = name === 'index' ? basename(dir) : name
  const mentions = (text: string): boolean =>
    text
      .split(`/${stem}`)
      .slice(1)
      .some((rest) => /^[./'"]/.test(rest))
  return [...texts].some(([other, text]) => other !== path && !/\/config\.ya?ml$/.test(other) && mentions(text))
}

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name))
  } catch {
    return []
  }
}

function filesUnder(path: string, depth: number): string[] {
  const stat = statIfReachable(path)
  if (stat?.isFile()) return [path]
  if (depth === 0 || /^(node_modules$|\.)/.test(basename(path))) return []
  return entriesOf(path).flatMap((child) => filesUnder(child, depth - 1))
}

/** A file that is large or cannot be read gives no hint of what it is for. */
function textOf(file: string): string {
  try {
    return (statIfReachable(file)?.size ?? 0) > maxBytes ? '' : new TextDecoder().decode(readFileSync(file))
  } catch {
    return ''
  }
}
