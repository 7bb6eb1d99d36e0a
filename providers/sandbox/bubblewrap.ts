import { existsSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { DshError } from '../../kernel/index.ts'
import { isInside } from '../../seams/fs.ts'
import type { Command, Confinement } from '../../seams/subprocess.ts'
import { lstat, realPath } from '../disk.ts'
import { hold, isPlaceholder } from './placeholders.ts'

export interface Wrapped {
  argv: string[]
  env: Record<string, string>
  release(): void
}

export const isolation = [
  '--die-with-parent',
  '--unshare-all',
  '--cap-drop',
  'ALL',
  '--ro-bind',
  '/',
  '/',
  '--dev',
  '/dev',
  '--proc',
  '/proc',
]

/** git fails on a folder with one of these names, so they are removed after the command instead of being held. */
const unmountable = ['commondir', 'config.worktree']

/** `scratch` has a folder `tmp`. `visible` is what must be readable even if it lies under /tmp. */
export function bubblewrap(command: Command, confinement: Confinement, scratch: string, visible: string[]): Wrapped {
  const { writable, network } = confinement
  const canWrite = (path: string): boolean => writable.some((folder) => isInside(folder, path))
  const absent = writable.find(
    (path) => !existsSync(path) && !writable.some((folder) => folder !== path && isInside(folder, path)),
  )
  if (absent)
    throw new DshError(
      'file-not-found',
      `${absent} does not exist. In escalate.paths, name the folder that will hold it.`,
    )

  const guarded = confinement.protected.filter((path) => canWrite(path) || canWrite(realPath(path)))
  const unmounted = guarded.filter(
    (path) => lstat(path)?.isSymbolicLink() || (!lstat(path) && unmountable.includes(basename(path))),
  )
  const locked = [...new Set(guarded.map((path) => realPath(path)))].filter(
    (path) => canWrite(path) && (lstat(path) || !unmounted.includes(path)),
  )
  const restore = unmounted.map(remember)
  const release = hold(locked.filter((path) => !lstat(path) || isPlaceholder(path)))
  // A folder that is a mount cannot be renamed, which would free the protected name inside it.
  const pinned = [...new Set(locked.flatMap((path) => foldersAbove(path).filter(canWrite)))]
  const bind = (flag: string, paths: string[]): string[] =>
    paths.filter((path) => existsSync(path)).flatMap((path) => [flag, path, path])
  const reachable = (path: string): boolean =>
    !/^\/(tmp|run)\//.test(path) || [...visible, ...writable].some((folder) => isInside(folder, path))
  const argv = [
    'bwrap',
    ...isolation,
    ...(network ? ['--share-net'] : []),
    // Both hold the sockets of other programs.
    ...['--tmpfs', '/run', '--bind', join(scratch, 'tmp'), '/tmp'],
    ...bind('--ro-bind', [...visible, ...(network ? [realPath('/etc/resolv.conf')] : [])]),
    ...bind(
      '--bind',
      [...new Set([...writable, ...pinned])].sort((a, b) => a.length - b.length),
    ),
    ...bind('--ro-bind', locked),
    ...masks(confinement.hidden.map((path) => realPath(path)).filter(reachable), scratch, [...visible, ...writable]),
    ...['--chdir', command.cwd, '--', ...command.argv],
  ]
  const after = (): void => {
    release()
    for (const undo of restore) undo()
  }
  return { argv, env: { TMPDIR: '/tmp' }, release: after }
}

/** A masked file cannot be opened, so a tool fails on it instead of taking it for empty. */
function masks(hidden: string[], scratch: string, needed: string[]): string[] {
  const unreadable = join(scratch, 'unreadable')
  if (!existsSync(unreadable)) writeFileSync(unreadable, '', { mode: 0 })
  const paths = [...new Set(hidden)].filter((path) => lstat(path) && !needed.some((other) => isInside(path, other)))
  const folders = paths.filter((path) => lstat(path)?.isDirectory())
  return paths
    .filter((path) => !folders.some((folder) => folder !== path && isInside(folder, path)))
    .flatMap((path) =>
      folders.includes(path) ? ['--tmpfs', path, '--remount-ro', path] : ['--ro-bind', unreadable, path],
    )
}

function foldersAbove(path: string): string[] {
  return path === '/' ? [] : [dirname(path), ...foldersAbove(dirname(path))]
}

/** For a link, or a missing file, that no mount can guard: returns what puts it back. */
function remember(path: string): () => void {
  const targetOf = (): string | undefined => (lstat(path)?.isSymbolicLink() ? readlinkSync(path) : undefined)
  const target = targetOf()
  return () => {
    if (target !== undefined && targetOf() === target) return
    rmSync(path, { recursive: true, force: true })
    if (target !== undefined) symlinkSync(target, path)
  }
}
