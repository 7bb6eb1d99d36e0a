// A repository's configuration can name programs for git to run, and nobody has approved these commands. So the branch
// is read from a file. `git status` runs with each such setting turned off, and only inside the read-only sandbox.
import { posix } from 'node:path'
import { projectFolders } from '../../base/guidance.ts'
import type { FileSystem } from '../../seams/fs.ts'
import type { Sandbox } from '../../seams/subprocess.ts'
import { listNames } from './names.ts'
import { outputOf, type Survey, tokenShares } from './survey.ts'

const maxPointerBytes = 4096

export async function* describeRepository(survey: Survey): AsyncIterable<string> {
  const { fs } = survey.ctx
  const [top] = await projectFolders(fs)
  // In a worktree or a submodule, .git is a file that names the real folder.
  const linked = /^gitdir: (.+)/.exec(await readPointer(fs, posix.join(top, '.git')))?.[1]
  const head = await readPointer(fs, posix.resolve(top, linked ?? '.git', 'HEAD'))
  if (head === '') return
  const branch = /^ref: refs\/heads\/(?!\.invalid$)(.+)$/.exec(head)?.[1]
  if (branch) yield `Git branch: ${listNames([branch], tokenShares.branch)}`
  else yield /^[0-9a-f]{40,64}$/.test(head) ? `Git: detached at ${head.slice(0, 8)}` : 'Git repository'

  const sandbox = survey.ctx.get('sandbox')
  if (!sandbox || (await sandbox.problem())) return
  yield (await isDirty(survey, sandbox)) ? ' (dirty: it has uncommitted changes)' : ' (clean)'
}

async function readPointer(fs: FileSystem, path: string): Promise<string> {
  const stat = await fs.stat(path)
  return stat?.kind === 'file' && stat.size <= maxPointerBytes ? (await fs.read(path)).toString().trim() : ''
}

async function isDirty(survey: Survey, sandbox: Sandbox): Promise<boolean> {
  async function git(args: string[], exitCodes?: number[]): Promise<string> {
    // With no protocol allowed, a partial clone cannot start a transport to fetch what it lacks.
    const env = { GIT_ALLOW_PROTOCOL: 'none', GIT_NO_LAZY_FETCH: '1', GIT_OPTIONAL_LOCKS: '0' }
    const { command, release } = await sandbox.confine(
      { argv: ['git', ...args], cwd: survey.ctx.fs.root, env },
      { writable: [], protected: [], hidden: [], network: false },
    )
    return outputOf(survey, command, exitCodes).finally(release)
  }
  const filterKeys = (await git(['config', '-z', '--name-only', '--get-regexp', '^filter\\.'], [0, 1])).split('\0')
  if (filterKeys.some((key) => /[=\uFFFD]/.test(key))) throw new Error('A filter has a name that -c cannot turn off.')
  const turnedOff = ['core.fsmonitor', ...filterKeys.filter(Boolean)].flatMap((key) => ['-c', `${key}=`])
  // Submodules have configurations of their own.
  const status = ['status', '--porcelain', '--no-renames', '--untracked-files=normal', '--ignore-submodules=all']
  return (await git([...turnedOff, '-c', 'core.hooksPath=/dev/null', ...status])) !== ''
}
