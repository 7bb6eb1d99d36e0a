// `git stash -u` and `git clean` remove untracked files. On one that the sandbox guards, such as a `.dsh/` that was never
// committed, they would stop halfway. So a command that runs either sees the guarded paths in git's list of exclusions.
// Other commands do not, so `git status` and `git add` still find them.
import { dirname, join, relative } from 'node:path'
import { isInside } from '../../base/paths.ts'
import { statIfReachable } from '../../base/stat.ts'
import type { Confinement } from '../../seams/subprocess.ts'
import { gitFolderOf } from './git-folders.ts'

export async function exclusionsFor(command: string, cwd: string, guarded: string[]): Promise<Confinement['extended']> {
  if (!/\b(stash|clean)\b/.test(command)) return []
  // The parser of shell commands loads only when it is needed.
  const { removesUntrackedFiles } = await import('./git-approval.ts')
  const gitFolder = removesUntrackedFiles(command, cwd) ? gitFolderOf(cwd) : undefined
  if (!gitFolder) return []
  const top = topOfRepository(cwd)
  const patterns = guarded
    .filter((path) => path !== top && isInside(top, path))
    .map((path) => relative(top, path))
    .filter((path) => !path.split('/').includes('.git') && !/[\r\n]/.test(path))
    .map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&')}\n`)
  return [{ path: join(gitFolder, 'info/exclude'), text: `\n${patterns.join('')}` }]
}

function topOfRepository(folder: string): string {
  const isTop = statIfReachable(join(folder, '.git/HEAD')) || statIfReachable(join(folder, '.git'))?.isFile()
  return isTop || folder === '/' ? folder : topOfRepository(dirname(folder))
}
