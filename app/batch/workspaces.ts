// What a task's `workspace` can be, and how a git URL becomes a folder.
import { realpathSync } from 'node:fs'
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'
import { expandHome } from '../../base/paths.ts'
import { collect } from '../../base/process-output.ts'
import { isFolder, statIfReachable } from '../../base/stat.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import { environmentOf } from '../../presets/configure.ts'
import type { Subprocess } from '../../seams/subprocess.ts'
import type { Workspace } from './task.ts'

const cloneMinutes = 30
/** The second and third give up on a server that has sent nothing for a minute. */
const gitSettings = ['protocol.ext.allow=never', 'http.lowSpeedLimit=1', 'http.lowSpeedTime=60']

const gitUrl = /^((https?|git|file|git\+\w+):\/\/|ssh:\/\/git@|ssh:\/\/.*\.git\/?(#|$)|[\w.-]+@[\w.-]+:)/

/** A path starts at `base`. */
export function parseWorkspace(given: string, base: string, mustExist: boolean): Workspace {
  if (gitUrl.test(given)) return parseClone(given)
  if (/^[a-z][\w+]*:\/\//i.test(given)) return { kind: 'remote', url: environmentOf({ remote: given }).remote ?? given }
  const path = resolve(base, expandHome(given))
  if (!isFolder(path)) {
    if (mustExist) throw new DshError('usage', `The workspace ${path} is not a folder.`)
    return { kind: 'folder', path: realPathOfMissing(path) }
  }
  const isBareRepository = ['HEAD', 'objects', 'refs'].every((name) => statIfReachable(join(path, name)))
  return isBareRepository ? { kind: 'clone', url: path } : { kind: 'folder', path: realpathSync(path) }
}

/** A folder that is away for one run must still be the same task. */
function realPathOfMissing(path: string): string {
  return isFolder(path) ? realpathSync(path) : join(realPathOfMissing(dirname(path)), basename(path))
}

function parseClone(given: string): Workspace {
  const [url = '', ...branch] = given.replace(/^git\+/, '').split('#')
  // git would store the secret in the clone, where the task's program and model can read it.
  if (/^https?:\/\/[^/]*@/.test(url))
    throw new DshError('usage', 'A git URL must not hold a user or a token. Give those to a credential helper of git.')
  return { kind: 'clone', url, branch: branch.join('#') || undefined }
}

/** The folder appears whole or not at all, so one that is there needs no cloning. */
export async function cloneInto(
  folder: string,
  { url, branch }: Workspace & { kind: 'clone' },
  subprocess: Subprocess,
  signal: AbortSignal,
): Promise<void> {
  if (isFolder(folder)) return
  await mkdir(dirname(folder), { recursive: true, mode: 0o700 })
  const partial = await mkdtemp(`${folder}.partial-`)
  // Without --no-local, the clone of a local repository would share its objects through hard links.
  const options = ['--quiet', '--no-local', ...(branch ? [`--branch=${branch}`] : [])]
  try {
    const argv = ['git', ...gitSettings.flatMap((setting) => ['-c', setting]), 'clone', ...options, '--', url, partial]
    const git = await subprocess.spawn({ argv, cwd: dirname(folder), env: { GIT_TERMINAL_PROMPT: '0' } })
    const { exitCode, stderr, timedOut } = await collect(git, { signal, timeoutMs: cloneMinutes * 60_000 })
    if (exitCode !== 0)
      throw new Error(timedOut ? `It took more than ${cloneMinutes} minutes.` : stderr.toString().trim())
    await rename(partial, folder)
  } catch (error) {
    await rm(partial, { recursive: true, force: true, maxRetries: 3 })
    throw new DshError('clone-failed', `Cannot clone ${url}. ${messageOf(error)}`)
  }
}
