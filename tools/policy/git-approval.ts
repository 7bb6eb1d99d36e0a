// Most git commands that change settings need no approval, because the sandbox saves harmless settings for them
// (base/git-settings.ts). The few that need more are recognised here, so that the user is asked before they begin.
// This is a convenience and not a guard: a command that is not recognised gets no access.

import { basename, dirname, join, resolve } from 'node:path'
import { isEverydayKey, isNetworkUrl } from '../../base/git-settings.ts'
import { isInside } from '../../base/paths.ts'
import { statIfReachable } from '../../base/stat.ts'
import { parseScript } from './commands.ts'
import { gitFolderOf } from './git-folders.ts'

type Word = string | undefined

interface GitCall {
  folder: string
  name: string
  options: string[]
  operands: Word[]
}

/** The git folders that a script cannot do its work without. `drafts` is whether the sandbox can save settings. */
export function gitFoldersNeeded(source: string, cwd: string, workspace: string, drafts: boolean): string[] {
  const needed = new Set<string>()
  for (const call of gitCalls(source, cwd)) {
    const top = join(workspace, '.git')
    if (call.name === 'init' || call.name === 'clone') {
      const target = call.name === 'init' ? (call.operands.length > 0 ? call.operands[0] : '.') : call.operands[1]
      if (target && resolve(call.folder, target) === workspace && !statIfReachable(join(top, 'HEAD'))) needed.add(top)
    } else if (writesGuardedSetting(call) || (!drafts && writesSetting(call))) {
      // A folder that the script has yet to make holds no protected repository.
      const folder = statIfReachable(call.folder) && gitFolderOf(call.folder)
      if (folder && basename(folder) === '.git') needed.add(folder)
    } else if (call.name === 'worktree') {
      for (const path of guardedPartsOfWorktree(call, workspace)) needed.add(path)
    }
  }
  return [...needed]
}

/** Whether a script runs `git stash -u` or `git clean`. `clean -X` does not count, since it removes what is ignored. */
export function removesUntrackedFiles(source: string, cwd: string): boolean {
  const calls = [...gitCalls(source, cwd)]
  const has = (name: string, option: RegExp): boolean =>
    calls.some((call) => call.name === name && call.options.some((given) => option.test(given)))
  const cleans = calls.some(({ name }) => name === 'clean')
  return (cleans || has('stash', /^-\w*u|^--include-untracked$/)) && !has('clean', /^-\w*X/)
}

/** A linked worktree is guarded at both ends: its `.git` file, and its entry in the repository's git folder. */
function guardedPartsOfWorktree({ folder, operands: [action, tree] }: GitCall, workspace: string): string[] {
  if ((action !== 'remove' && action !== 'move') || tree === undefined) return []
  const pointer = resolve(folder, tree, '.git')
  // These two would not be enough to remove a worktree outside the workspace.
  if (!isInside(workspace, pointer)) return []
  const gitFolder = statIfReachable(pointer)?.isFile() && gitFolderOf(dirname(pointer))
  return gitFolder && basename(gitFolder) === '.git' ? [gitFolder, pointer] : []
}

function writesGuardedSetting({ name, options, operands }: GitCall): boolean {
  const [action = ''] = operands
  const has = (pattern: RegExp): boolean => options.some((option) => pattern.test(option))
  if (name === 'config') {
    if (has(/^(--(global|system|file|blob|get.*|list)|-[fl])(=|$)/) || /^(get|list)$/.test(action)) return false
    const [key, ...values] = /^(set|unset)$/.test(action) ? operands.slice(1) : operands
    const writes = values.length > 0 || action === 'unset' || has(/^--unset/)
    return writes && key !== undefined && !has(/-section$/) && !isEverydayKey(key.toLowerCase())
  }
  if (name === 'remote') {
    const url = operands.at(-1)
    return /^(add|set-url)$/.test(action) && url !== undefined && !isNetworkUrl(url)
  }
  // Tracking a repository that is named by its folder, not by a remote's name.
  if (/^(push|pull|fetch)$/.test(name))
    return has(/^(-q?u|--set-upstream)$/) && /^\.*\/|\.git\/?$/.test(action) && !isNetworkUrl(action)
  if (name === 'submodule') return /^(add|init|deinit|sync)$/.test(action) || has(/^--init$/)
  if (name === 'sparse-checkout') return /^(init|set|disable)$/.test(action)
  return name === 'lfs' && action === 'install'
}

function writesSetting({ name, options, operands }: GitCall): boolean {
  const has = (pattern: RegExp): boolean => options.some((option) => pattern.test(option))
  if (name === 'config') return !has(/^(--(global|get.*|list)|-l)$/) && (operands.length > 1 || has(/^--unset/))
  if (name === 'remote') return /^(add|rename|remove|rm|set-url|set-branches)$/.test(operands[0] ?? '')
  if (name === 'branch') return has(/^(-[mMcCdDut]|--(move|copy|delete|track|(un)?set-upstream.*))$/)
  if (name === 'switch' || name === 'checkout')
    return has(/^(-t|--track.*)$/) || (has(/^-[bBcC]$/) && operands[1]?.includes('/') === true)
  return /^(push|pull|fetch)$/.test(name) && has(/^(-u|--set-upstream)$/)
}

function* gitCalls(source: string, cwd: string): Generator<GitCall> {
  let folder: Word = cwd
  for (const { words } of parseScript(source).parts) {
    if (words[0] === 'cd') folder = enter(folder, words[1])
    const start = /^(env|command|exec|time|timeout)$/.test(words[0] ?? '') ? words.indexOf('git') : 0
    const call = basename(words[start] ?? '') === 'git' ? readCall(words.slice(start + 1), folder) : undefined
    if (call) yield call
  }
}

function enter(folder: Word, path: Word): Word {
  return folder === undefined || path === undefined ? undefined : resolve(folder, path)
}

function readCall(words: Word[], folder: Word): GitCall | undefined {
  const [name, ...rest] = words
  if (name === '-C') return readCall(rest.slice(1), enter(folder, rest[0]))
  if (name === '-c') return readCall(rest.slice(1), folder)
  if (name?.startsWith('-')) return readCall(rest, folder)
  if (name === undefined || folder === undefined) return undefined
  const isOption = (word: Word): word is string => word?.startsWith('-') === true
  const isBranchName = (index: number): boolean =>
    /^(init|clone)$/.test(name) && /^(-q?b|--initial-branch|--branch|--depth)$/.test(rest[index - 1] ?? '')
  const operands = rest.filter((word, index) => !isOption(word) && !isBranchName(index))
  return { folder, name, options: rest.filter(isOption), operands }
}
