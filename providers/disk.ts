import {
  closeSync,
  constants,
  lstatSync,
  openSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Stats,
} from 'node:fs'
import { access, chmod, mkdir, open, readlink, rename, rm, rmdir, symlink, unlink, writeFile } from 'node:fs/promises'
import { homedir } from 'node:os'
import { basename, dirname, isAbsolute, join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { nativePath, pathFromBytes } from '../base/path-bytes.ts'
import { expandHome } from '../base/paths.ts'
import { codeOf, DshError, definePlugin } from '../kernel/index.ts'
import type { FileStat, FileSystem } from '../seams/fs.ts'
import type { Subprocess } from '../seams/subprocess.ts'
import { ripgrep } from './ripgrep.ts'

export default definePlugin({
  name: 'fs',
  inject: ['environment', 'subprocess'],
  apply(ctx) {
    ctx.provide('fs', localDisk(ctx.environment.cwd, ctx.subprocess))
  },
})

const locateRipgrep = async (): Promise<string> => (await import('@vscode/ripgrep')).rgPath

export function localDisk(root: string, subprocess: Subprocess): FileSystem {
  return {
    root,
    home: homedir(),
    stat,
    ...ripgrep(subprocess, { root, stat }, locateRipgrep),
    async realPath(path) {
      const expanded = expandHome(path)
      // Not `resolve`: `link/..` is the parent of the link's target.
      return realPath(isAbsolute(expanded) ? expanded : `${root}/${expanded}`)
    },
    read,
    readLink: (path) => readlink(path),
    write,
    async link(path, target) {
      await mkdir(dirname(path), { recursive: true })
      await rm(path, { force: true })
      await symlink(target, path)
    },
    async makeFolder(path, mode) {
      await mkdir(path, { recursive: true }).catch(() => {})
      if (lstat(path)?.isDirectory()) await chmod(path, mode)
    },
    async remove(path) {
      const stat = lstat(path)
      if (stat?.isDirectory()) await rmdir(path).catch(() => {})
      else if (stat) await unlink(path)
    },
  }
}

/** Resolves every link in an absolute path, of which any part may be missing. */
export function realPath(path: string, hops = 0): string {
  try {
    return pathFromBytes(realpathSync.native(nativePath(path), 'buffer'))
  } catch (error) {
    if (codeOf(error) === 'ELOOP' || hops > 40) throw new DshError('link-loop', `${path} is a loop of links.`)
    if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTDIR') throw error
  }
  const folder = realPath(dirname(path), hops)
  const last = join(folder, basename(path))
  if (!lstat(last)?.isSymbolicLink()) return last
  const target = pathFromBytes(readlinkSync(nativePath(last), 'buffer'))
  return realPath(isAbsolute(target) ? target : `${folder}/${target}`, hops + 1)
}

export function lstat(path: string): Stats | undefined {
  try {
    return lstatSync(nativePath(path), { throwIfNoEntry: false })
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined
    throw error
  }
}

async function stat(path: string): Promise<FileStat | undefined> {
  const found = lstat(path)
  return found && { kind: kindOf(found), size: found.size, mode: found.mode & 0o7777 }
}

function kindOf(stat: Stats): FileStat['kind'] {
  if (stat.isFile()) return 'file'
  if (stat.isDirectory()) return 'folder'
  return stat.isSymbolicLink() ? 'link' : 'device'
}

/** The thread pool's four round trips cost several times what a source file takes to read. */
async function read(path: string): Promise<Buffer> {
  // Thousands of reads in a row must not hold up a cancellation.
  await setImmediate()
  // Without O_NONBLOCK, a file that has just been swapped for a pipe would hang the process.
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
  try {
    return readFileSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}

/** Where a file is written before it takes its name. It is fixed, so that a resumed write clears what a crash left. */
export function partOf(path: string): string {
  return join(dirname(path), `.${basename(path).slice(-60)}.dsh-part`)
}

async function write(path: string, bytes: Uint8Array, mode?: number): Promise<void> {
  const found = lstat(path)
  const old = found?.isFile() ? found : undefined
  // A rename would replace a read-only file, and would part a file from its other names.
  if (old && mode === undefined) await access(path, constants.W_OK)
  if (old && old.nlink > 1) return writeFile(path, bytes)
  await mkdir(dirname(path), { recursive: true })
  const temporary = partOf(path)
  await rm(temporary, { force: true })
  const file = await open(temporary, 'wx')
  try {
    if (old) await file.chown(old.uid, old.gid).catch(() => {})
    if (old || mode !== undefined) await file.chmod(mode ?? (old?.mode ?? 0) & 0o7777)
    await file.writeFile(bytes)
    await file.datasync()
    await rename(temporary, path)
  } catch (error) {
    await rm(temporary, { force: true })
    throw error
  } finally {
    await file.close()
  }
}
