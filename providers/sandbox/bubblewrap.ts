import { randomUUID } from 'node:crypto'
import { existsSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { nativePath, pathToBytes } from '../../base/path-bytes.ts'
import { isInside } from '../../base/paths.ts'
import { DshError } from '../../kernel/index.ts'
import type { Command, Confinement } from '../../seams/subprocess.ts'
import { lstat } from '../disk.ts'
import { extendedFileMounts } from './extended-files.ts'
import { isGitConfig } from './git/config-draft.ts'
import { type Guards, protect, resolved } from './guards.ts'
import { trackLastProcess } from './last-process.ts'
import { linkMountVariables, withLinkMounts } from './link-mounts.ts'

export interface Wrapped {
  argv: string[]
  env: Record<string, string>
  /** The paths that are guarded only for as long as nothing outside replaces them. */
  covered?: string[]
  release(): string[] | Promise<string[]>
}

/** With `sharesProc` the host's /proc shows, and only a user namespace keeps other processes' environments closed. */
export function isolation(sharesProc: boolean): string[] {
  return [
    ...['--die-with-parent', '--unshare-all', '--cap-drop', 'ALL'],
    ...['--ro-bind', '/', '/', '--dev', '/dev'],
    ...(sharesProc ? ['--unshare-user'] : ['--proc', '/proc']),
  ]
}

/** `scratch` has a folder `tmp`. `visible` is what must be readable even if it lies under /tmp. */
export function bubblewrap(
  command: Command,
  confinement: Confinement,
  scratch: string,
  visible: string[],
  sharesProc = false,
): Wrapped {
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

  const guards = protect(confinement.protected, canWrite, scratch)
  const last = guards.covered.length > 0 ? trackLastProcess(scratch) : undefined
  const options = [
    ...isolation(sharesProc),
    ...(last?.options ?? []),
    ...(network ? ['--share-net'] : []),
    // The real /run and /tmp are hidden, because they hold the sockets of other programs.
    ...['--tmpfs', '/run', '--bind', join(scratch, 'tmp'), '/tmp'],
    ...mountsOf(confinement, guards, scratch, visible),
    ...(confinement.mounts ?? []).flatMap(({ from, to }) => ['--bind', from, to]),
    ...['--chdir', command.cwd],
  ]
  const argv = withLinkMounts(guards.links, [...bwrapWith(options, scratch), '--', ...command.argv])
  return {
    argv: last?.wrap(argv) ?? argv,
    env: { TMPDIR: '/tmp', ...linkMountVariables },
    covered: guards.covered,
    async release() {
      await last?.ended()
      return guards.release()
    },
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

/** The mount arguments for bwrap. Their order matters, because a later mount covers an earlier one. */
function mountsOf(confinement: Confinement, guards: Guards, scratch: string, visible: string[]): string[] {
  const { locked, pinned } = guards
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
  // A mount point cannot be removed, so a path gets no mount of its own if that of a folder above it will do.
  const isOpenAlready = (path: string): boolean =>
    writable.some((folder) => folder !== path && isInside(folder, path)) &&
    !outer.some((folder) => isInside(folder, path))
  const opened = writable.filter((path) => !isOpenAlready(path))
  const mounts = [
    ...bind(
      '--ro-bind',
      readable.filter((path) => !writable.some((folder) => isInside(folder, path))),
    ),
    // git replaces its configuration by a rename, which a mount of that one file would stop.
    ...bind(
      '--bind',
      [...new Set([...opened, ...pinned])].filter((path) => !(isGitConfig(path) && pinned.includes(dirname(path)))),
    ),
    ...outer.map((path) => ['--tmpfs', path]),
  ].sort(([, a = ''], [, b = '']) => a.length - b.length)
  return [
    ...mounts.flat(),
    ...bind(
      '--ro-bind',
      locked.filter((path) => !outer.includes(path)),
    ).flat(),
    ...guards.mounts,
    ...extendedFileMounts(confinement, scratch),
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
