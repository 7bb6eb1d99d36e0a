// What git would ignore, worked out without running git in the user's repository.
import { readFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import ignore, { type Ignore } from 'ignore'
import { nativePath, pathFromBytes } from '../../base/path-bytes.ts'
import { lstat } from '../disk.ts'
import { isPlaceholder } from '../sandbox/placeholders.ts'
import type { Git } from './git.ts'

interface Repository {
  root: string
  index: string
  objects: string
  /** The files that git tracks although a rule matches them, and the folders above those. */
  forced?: Promise<Set<string>>
}

/** The rules that hold in one folder. Paths are absolute. */
export interface Rules {
  repository?: Repository
  /** Innermost first, which is the order of their precedence. */
  files: { folder: string; patterns: Ignore }[]
}

/** The rules that the folders above a workspace hand down. A repository that ignores the workspace has no say in it. */
export function rulesAbove(root: string): Rules {
  const folders: string[] = []
  for (let folder = root; !hasDotGit(folder); folder = dirname(folder)) {
    if (folder === '/') return { files: [] }
    folders.unshift(dirname(folder))
  }
  const rules = folders.reduce((outer: Rules, folder) => rulesIn(folder, outer), { files: [] })
  return matches(rules, root, true) ? { files: [] } : rules
}

/** A folder that is a repository of its own starts afresh. */
export function rulesIn(folder: string, outer: Rules): Rules {
  return withFile(repositoryAt(folder) ?? outer, folder, join(folder, '.gitignore'))
}

export function matches({ files }: Rules, path: string, isFolder: boolean): boolean {
  for (const { folder, patterns } of files) {
    const { ignored, unignored } = patterns.test(path.slice(folder.length).replace(/^\//, '') + (isFolder ? '/' : ''))
    if (ignored || unignored) return ignored
  }
  return false
}

/** Whether git tracks this path, or something under it, in spite of the rules. */
export async function isForced({ repository }: Rules, path: string, git: Git): Promise<boolean> {
  if (!repository) return false
  repository.forced ??= listForced(repository, git)
  return (await repository.forced).has(path)
}

async function listForced({ root, index }: Repository, git: Git): Promise<Set<string>> {
  const forced = new Set([root])
  if (!lstat(index)?.isFile()) return forced
  const args = ['ls-files', '-z', '--cached', '--ignored', '--exclude-standard']
  const output = await git(args, { env: { GIT_INDEX_FILE: index, GIT_WORK_TREE: root } }).catch(() => Buffer.of())
  for (const name of pathFromBytes(output).split('\0')) {
    for (let path = join(root, name); !forced.has(path); path = dirname(path)) forced.add(path)
  }
  return forced
}

/** Whether a folder only holds the place of a missing path, such as `.git`, while a command runs. */
export function isHeld(path: string): boolean {
  try {
    return isPlaceholder(path)
  } catch {
    return false
  }
}

function hasDotGit(folder: string): boolean {
  const dotGit = join(folder, '.git')
  return lstat(dotGit) !== undefined && !isHeld(dotGit)
}

function repositoryAt(root: string): Rules | undefined {
  if (!hasDotGit(root)) return undefined
  const dotGit = join(root, '.git')
  // In a worktree or a submodule, `.git` is a file that names the real folder.
  const own = resolve(root, /^gitdir: *(.+)/.exec(readText(dotGit))?.[1]?.trim() ?? dotGit)
  const common = resolve(own, readText(join(own, 'commondir')).trim())
  const repository = { root, index: join(own, 'index'), objects: join(common, 'objects') }
  return withFile({ repository, files: [] }, root, join(common, 'info', 'exclude'))
}

function withFile(rules: Rules, folder: string, file: string): Rules {
  const text = readText(file)
  if (!/^[^#\r\n]/m.test(text)) return rules
  const patterns = ignore({ ignorecase: false, allowRelativePaths: true }).add(text)
  return { ...rules, files: [{ folder, patterns }, ...rules.files] }
}

/** Empty unless a regular file can be read there. Reading a pipe would never end. */
function readText(file: string): string {
  try {
    return lstat(file)?.isFile() ? pathFromBytes(readFileSync(nativePath(file))) : ''
  } catch {
    return ''
  }
}
