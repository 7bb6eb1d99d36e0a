// What a task's `workspace` can be, and how a git URL becomes a folder.
import { execFile } from 'node:child_process'
import { realpathSync } from 'node:fs'
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { promisify } from 'node:util'
import { expandHome } from '../../base/paths.ts'
import { isFolder, statIfReachable } from '../../base/stat.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import { environmentOf } from '../../presets/configure.ts'
import type { Workspace } from './task.ts'

const gitUrl = /^((https?|git|file|git\+\w+):\/\/|ssh:\/\/git@|ssh:\/\/.*\.git\/?(#|$)|[\w.-]+@[\w.-]+:)/

/** A path starts at `base`. */
export function parseWorkspace(given: string, base: string, mustExist: boolean): Workspace {
  if (gitUrl.test(given)) return parseClone(given)
  if (/^[a-z][\w+]*:\/\//i.test(given)) return { kind: 'remote', url: environmentOf({ remote: given }).remote ?? given }
  const path = resolve(base, expandHome(given))
  if (!isFolder(path)) {
    if (mustExist) throw new DshError('usage', `The workspace ${path} is not a folder.`)
    return { kind: 'folder', path }
  }
  const isBareRepository = ['HEAD', 'objects', 'refs'].every((name) => statIfReachable(join(path, name)))
  return isBareRepository ? { kind: 'clone', url: path } : { kind: 'folder', path: realpathSync(path) }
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
  signal: AbortSignal,
): Promise<void> {
  if (isFolder(folder)) return
  await mkdir(dirname(folder), { recursive: true, mode: 0o700 })
  const partial = await mkdtemp(`${folder}.partial-`)
  // Without --no-local, the clone of a local repository would share its objects through hard links.
  const options = ['--quiet', '--no-local', ...(branch ? [`--branch=${branch}`] : [])]
  try {
    await promisify(execFile)('git', ['-c', 'protocol.ext.allow=never', 'clone', ...options, '--', url, partial], {
      env: { ...process.env, GIT_TERMINAL_PROMPT: '0' },
      signal,
    })
    await rename(partial, folder)
  } catch (error) {
    await rm(partial, { recursive: true, force: true, maxRetries: 3 })
    const said = (error as { stderr?: string }).stderr?.trim() || messageOf(error)
    throw new DshError('clone-failed', `Cannot clone ${url}. ${said}`)
  }
}
