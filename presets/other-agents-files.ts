// Names the files of other agents that dsh finds in the workspace and does not read.

import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { isObject, parseJson } from '../base/json.ts'
import { statIfReachable } from '../base/stat.ts'
import { readUserText } from '../base/user-files.ts'

const importIt = 'To use it, import it in AGENTS.md with @path.'
const importThem = 'To use its files, import them in AGENTS.md with @path.'
const unread: Record<string, string> = {
  '.claude/rules': importThem,
  '.github/copilot-instructions.md': importIt,
  'AGENTS.override.md': importIt,
  '.cursorrules': importIt,
  '.cursor/rules': importThem,
  '.github/instructions': importThem,
  '.github/skills': 'Skills go in .agents/skills.',
  '.github/agents': 'Subagents are Markdown files in .dsh/agents.',
  '.gemini/agents': 'Subagents are Markdown files in .dsh/agents.',
  '.codex/agents': 'Subagents are Markdown files in .dsh/agents.',
  '.github/prompts': 'Commands are Markdown files in .dsh/commands.',
  '.gemini/commands': 'Commands are Markdown files in .dsh/commands.',
}
const ownFolders = {
  prompts: '.dsh/commands',
  commands: '.dsh/commands',
  agents: '.dsh/agents',
  skills: '.agents/skills',
}

/** One sentence for each, which says how to take it over. */
export function unreadFilesOfOtherAgents(folder: string): string[] {
  const instructions = ['AGENTS.md', 'CLAUDE.md', 'GEMINI.md'].map((name) => textOf(join(folder, name))).join('\n')
  const isTakenOver = (name: string): boolean =>
    instructions.includes(name) ||
    Object.entries(ownFolders).some(([kind, own]) => name.endsWith(kind) && existsSync(join(folder, own)))
  const notes = Object.entries(unread)
    .filter(([name]) => existsSync(join(folder, name)) && !isTakenOver(name))
    .map(([name, advice]) => `${name} is not used. ${advice}`)
  const settings = ['.claude/settings.json', '.claude/settings.local.json']
  return [
    ...notes,
    ...settings.flatMap((name) =>
      [unusedHooks(folder, name, '.dsh/hooks.json'), unusedDenials(folder, name)].flatMap((note) => note ?? []),
    ),
  ]
}

/** Says that the deny rules in a settings file of Claude Code guard nothing here, until the project has rules of dsh's. */
function unusedDenials(folder: string, settings: string): string | undefined {
  const parsed = parseJson(textOf(join(folder, settings)))
  const denials = isObject(parsed) && isObject(parsed.permissions) ? parsed.permissions.deny : undefined
  if (!Array.isArray(denials) || denials.length === 0) return undefined
  const hasOwn = ['yaml', 'yml'].some((extension) => /\bdeny\b/.test(textOf(join(folder, `.dsh/config.${extension}`))))
  if (hasOwn) return undefined
  return `The deny rules in ${settings} do not apply. Write them under policy.config.deny in .dsh/config.yaml.`
}

/** How to take over the hooks in a settings file of Claude Code, unless there are none or `target` exists. */
export function unusedHooks(folder: string, settings: string, target: string): string | undefined {
  const parsed = parseJson(textOf(join(folder, settings)))
  if (!isObject(parsed) || !isObject(parsed.hooks) || Object.keys(parsed.hooks).length === 0) return undefined
  const isOwn = target.startsWith('/')
  if (existsSync(isOwn ? target : join(folder, target))) return undefined
  const trust = isOwn ? '' : ', and run dsh trust'
  return `The hooks in ${isOwn ? '~/' : ''}${settings} do not run. To take them over, copy that file to ${target}${trust}.`
}

function textOf(file: string): string {
  const found = statIfReachable(file)
  try {
    return found?.isFile() && found.size < 2 ** 20 ? readUserText(file) : ''
  } catch {
    return ''
  }
}
