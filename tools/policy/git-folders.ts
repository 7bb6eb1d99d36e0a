import { accessSync, constants, readFileSync, realpathSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { isInside } from '../../base/paths.ts'
import { statIfReachable } from '../../base/stat.ts'

/**
 * The git folder outside the workspace that a commit in it has to write, if there is one. A file in the workspace can
 * name any folder, so that alone opens nothing: the repository must contain the workspace, or point back at it.
 */
export function outerGitFolder(workspace: string): string | undefined {
  const folder = gitFolderOf(workspace)
  if (!folder || isInside(workspace, folder) || !statIfReachable(join(folder, 'HEAD'))) return undefined
  try {
    accessSync(folder, constants.W_OK)
    return folder
  } catch {
    return undefined
  }
}

/** The git folder of the repository that a folder is in. A pointer that leads nowhere gives nothing. */
export function gitFolderOf(folder: string): string | undefined {
  try {
    return findGitFolder(folder)
  } catch {
    return undefined
  }
}

function findGitFolder(folder: string): string | undefined {
  const dotGit = join(folder, '.git')
  const above = (): string | undefined => (folder === '/' ? undefined : gitFolderOf(dirname(folder)))
  const isFile = statIfReachable(dotGit)?.isFile()
  if (!isFile && !statIfReachable(join(dotGit, 'HEAD'))) return above()
  if (realpathSync(dotGit) !== dotGit) return undefined
  if (!isFile) return dotGit

  const target = follow(dotGit, 'gitdir:')
  // A linked worktree. The main folder is known from where the target lies, not from what its `commondir` says.
  if (basename(dirname(target)) === 'worktrees')
    return follow(join(target, 'gitdir')) === dotGit ? dirname(dirname(target)) : undefined
  // A submodule's git folder lies in that of the repository around it.
  const outer = above()
  return outer && isInside(outer, target) && target.slice(outer.length).includes('/modules/') ? target : undefined
}

/** The real path that one of git's pointer files names. */
function follow(file: string, prefix = ''): string {
  const stat = statIfReachable(file)
  const text = stat?.isFile() && stat.size < 8192 ? readFileSync(file, 'utf8') : ''
  if (text === '' || !text.startsWith(prefix)) throw new Error(`${file} names no path.`)
  return realpathSync(resolve(dirname(file), text.slice(prefix.length).trim()))
}
