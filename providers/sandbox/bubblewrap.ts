import { randomUUID } from 'node:crypto'
import { existsSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { nativePath, pathFromBytes, pathToBytes } from '../../base/path-bytes.ts'
import { isInside } from '../../base/paths.ts'
import { DshError } from '../../kernel/index.ts'
import type { Command, Confinement } from '../../seams/subprocess.ts'
import { lstat, realPath } from '../disk.ts'
import { hold, isPlaceholder } from './placeholders.ts'

export interface Wrapped {
  argv: string[]
  env: Record<string, string>
  release(): void
}

interface Guards {
  locked: string[]
  pinned: string[]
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

/** git fails on a folder with one of these names, so they get no placeholder and are removed after the command. */
const unmountable = ['commondir', 'config.worktree']

/** `scratch` has a folder `tmp`. `visible` is what must be readable even if it lies under /tmp. */
export function bubblewrap(command: Command, confinement: Confinement, scratch: string, visible: string[]): Wrapped {
  const { writable, network } = confinement
  const canWrite = (path: string): boolean => writable.some((folder) => isInside(folder, path))
  const absent = writable.find(
    (path) => !exists(path) && !writable.some((folder) => folder !== path && isInside(folder, path)),
  )
  if (absent)
    throw new DshError(
      'file-not-found',
      `${absent} does not exist. In escalate.paths, name the folder that will hold it.`,
    )

  const guards = protect(confinement.protected, canWrite)
  const options = [
    ...isolation,
    ...(network ? ['--share-net'] : []),
    // The real /run and /tmp are hidden, because they hold the sockets of other programs.
    ...['--tmpfs', '/run', '--bind', join(scratch, 'tmp'), '/tmp'],
    ...mountsOf(confinement, guards, scratch, visible),
    ...['--chdir', command.cwd],
  ]
  return {
    argv: [...bwrapWith(options, scratch), '--', ...command.argv],
    env: { TMPDIR: '/tmp' },
    release: guards.release,
  }
}

/** Node can pass only UTF-8 as an argument, so options that name other bytes go through a file, which is then removed. */
function bwrapWith(options: string[], scratch: string): string[] {
  if (options.every((option) => option.isWellFormed())) return ['bwrap', ...options]
  const file = join(scratch, `options-${randomUUID()}`)
  writeFileSync(file, pathToBytes(`${options.join('\0')}\0`))
  return ['/bin/sh', '-c', 'exec 9<"$0" && rm "$0" && exec bwrap --args 9 "$@"', file]
}

const exists = (path: string): boolean => existsSync(nativePath(path))

/** Finds the paths to mount read-only, and their parent folders, which must not be renamed. `release` cleans up. */
function protect(paths: string[], canWrite: (path: string) => boolean): Guards {
  const guarded = paths.filter((path) => canWrite(path) || canWrite(resolved(path)))
  const unmounted = guarded.filter(
    (path) => lstat(path)?.isSymbolicLink() || (!lstat(path) && unmountable.includes(basename(path))),
  )
  const locked = [...new Set(guarded.map((path) => resolved(path)))].filter(
    (path) => canWrite(path) && (lstat(path) || !unmounted.includes(path)),
  )
  const restore = unmounted.map(remember)
  const release = hold(locked.filter((path) => !lstat(path) || isPlaceholder(path)))
  // A folder that is a mount cannot be renamed, which would free the protected name inside it.
  const pinned = [...new Set(locked.flatMap((path) => foldersAbove(path).filter(canWrite)))]
  const after = (): void => {
    release()
    for (const undo of restore) undo()
  }
  return { locked, pinned, release: after }
}

/** The mount arguments for bwrap. Their order matters, because a later mount covers an earlier one. */
function mountsOf(confinement: Confinement, { locked, pinned }: Guards, scratch: string, visible: string[]): string[] {
  const { writable, network } = confinement
  const reachable = (path: string): boolean =>
    !/^\/(tmp|run)\//.test(path) || [...visible, ...writable].some((folder) => isInside(folder, path))
  const readable = [...visible, ...(network ? [resolved('/etc/resolv.conf')] : [])]
  const needed = [...visible, ...writable]
  const hidden = [...new Set(confinement.hidden.map(resolved))].filter(
    (path) => reachable(path) && exists(path) && !needed.includes(path),
  )
  // If a hidden folder holds a path that the command needs, it is hidden first and that path is mounted inside it.
  const outer = hidden.filter((path) => needed.some((other) => isInside(path, other)))
  const mounts = [
    ...bind(
      '--ro-bind',
      readable.filter((path) => !writable.some((folder) => isInside(folder, path))),
    ),
    ...bind('--bind', [...new Set([...writable, ...pinned])]),
    ...outer.map((path) => ['--tmpfs', path]),
  ].sort(([, a = ''], [, b = '']) => a.length - b.length)
  return [
    ...mounts.flat(),
    ...bind(
      '--ro-bind',
      locked.filter((path) => !outer.includes(path)),
    ).flat(),
    ...masks(
      hidden.filter((path) => !outer.includes(path)),
      scratch,
    ),
    ...outer.flatMap((path) => ['--remount-ro', path]),
  ]
}

function bind(flag: string, paths: string[]): string[][] {
  return paths.filter((path) => exists(path)).map((path) => [flag, path, path])
}

/** A loop of links, or a path that this user cannot follow, leads to nothing that needs a guard. */
function resolved(path: string): string {
  try {
    return realPath(path)
  } catch {
    return path
  }
}

/** A masked file cannot be opened, so a tool fails on it instead of taking it for empty. */
function masks(paths: string[], scratch: string): string[] {
  const unreadable = join(scratch, 'unreadable')
  if (!existsSync(unreadable)) writeFileSync(unreadable, '', { mode: 0 })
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

/** No mount can protect a link or certain missing files. This returns a function that restores one afterwards. */
function remember(path: string): () => void {
  const targetOf = (): string | undefined =>
    lstat(path)?.isSymbolicLink() ? pathFromBytes(readlinkSync(nativePath(path), 'buffer')) : undefined
  const target = targetOf()
  return () => {
    if (target !== undefined && targetOf() === target) return
    rmSync(nativePath(path), { recursive: true, force: true })
    if (target !== undefined) symlinkSync(nativePath(target), nativePath(path))
  }
}
