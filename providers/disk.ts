import {
  accessSync,
  closeSync,
  constants,
  createReadStream,
  fchmodSync,
  fchownSync,
  fdatasync,
  fstatSync,
  lstatSync,
  openSync,
  readFileSync,
  readlinkSync,
  readSync,
  realpathSync,
  renameSync,
  type Stats,
  writeFileSync,
} from 'node:fs'
import { chmod, mkdir, open, readdir, rename, rm, rmdir, symlink, unlink } from 'node:fs/promises'
import { homedir } from 'node:os'
import { basename, dirname, isAbsolute, join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { promisify } from 'node:util'
import { readAtMost } from '../base/bounded.ts'
import { partOf } from '../base/part-file.ts'
import { nativePath, pathFromBytes } from '../base/path-bytes.ts'
import { expandHome } from '../base/paths.ts'
import { codeOf, DshError, definePlugin, messageOf } from '../kernel/index.ts'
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
    readStream: (path) => createReadStream('', { fd: openToRead(path) }),
    readLink: async (path) => readLink(path),
    entries: async (folder) => (await readdir(nativePath(folder), 'buffer')).map(pathFromBytes),
    write,
    replace,
    link: (path, target) => putInPlace(path, (temporary) => symlink(nativePath(target), temporary)),
    async move(from, to) {
      if (lstat(to)) throw new DshError('file-exists', `${from} cannot be moved to ${to}, which exists.`)
      await rename(nativePath(from), nativePath(to))
    },
    async makeFolder(path, mode) {
      await mkdir(nativePath(path), { recursive: true }).catch((error) => {
        if (codeOf(error) !== 'EEXIST' && codeOf(error) !== 'ENOTDIR') throw error
      })
      if (lstat(path)?.isDirectory()) await chmod(nativePath(path), mode)
    },
    async remove(path) {
      const stat = lstat(path)
      if (!stat?.isDirectory()) return stat && unlink(nativePath(path))
      await rmdir(nativePath(path)).catch((error) => {
        if (codeOf(error) !== 'ENOTEMPTY' && codeOf(error) !== 'EEXIST') throw error
      })
    },
  }
}

function readLink(path: string): string {
  return pathFromBytes(readlinkSync(nativePath(path), 'buffer'))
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
  return found && { kind: kindOf(found), size: found.size, mode: found.mode & 0o7777, links: found.nlink }
}

function kindOf(stat: Stats): FileStat['kind'] {
  if (stat.isFile()) return 'file'
  if (stat.isDirectory()) return 'folder'
  return stat.isSymbolicLink() ? 'link' : 'device'
}

const waitForDisk = promisify(fdatasync)

const maxUnsizedMb = 100
/** Thousands of reads in a row must not hold up a cancellation. */
const readsBetweenPauses = 8
let readsSincePause = 0

/** The thread pool's four round trips cost several times what a source file takes to read. */
async function read(path: string): Promise<Buffer> {
  if (++readsSincePause >= readsBetweenPauses) {
    readsSincePause = 0
    await setImmediate()
  }
  const descriptor = openToRead(path)
  try {
    if (fstatSync(descriptor).size > 0) return readFileSync(descriptor)
    // A file under /proc says that it is empty, and may have no end.
    const { bytes, whole } = await readAtMost(chunksOf(descriptor), maxUnsizedMb * 2 ** 20)
    if (!whole) throw new DshError('file-too-large', `${path} goes on past ${maxUnsizedMb} MB. Filter it with bash.`)
    return bytes
  } finally {
    closeSync(descriptor)
  }
}

function openToRead(path: string): number {
  // Without O_NONBLOCK, a file that has just been swapped for a pipe would hang the process.
  return openSync(nativePath(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
}

function* chunksOf(descriptor: number): Generator<Buffer> {
  const chunk = Buffer.allocUnsafe(65_536)
  for (let size = readSync(descriptor, chunk); size > 0; size = readSync(descriptor, chunk))
    yield Buffer.from(chunk.subarray(0, size))
}

async function write(path: string, bytes: Uint8Array, mode?: number): Promise<void> {
  const old = lstat(path)
  // A rename would replace a read-only file, and would part a file from its other names.
  if (old?.isFile() && mode === undefined) accessSync(nativePath(path), constants.W_OK)
  if (!old?.isFile() || old.nlink === 1) return replace(path, bytes, mode)
  await overwrite(path, bytes)
  if (mode !== undefined && mode !== (old.mode & 0o7777)) await chmod(nativePath(path), mode)
}

/** The file is cut only at the end, so the old content still has its room on a full disk, and can be put back. */
async function overwrite(path: string, bytes: Uint8Array): Promise<void> {
  const old = await read(path)
  const file = await open(nativePath(path), constants.O_WRONLY | constants.O_NOFOLLOW)
  async function fill(content: Uint8Array): Promise<void> {
    for (let done = 0; done < content.length; ) {
      done += (await file.write(content, done, content.length - done, done)).bytesWritten
    }
    await file.truncate(content.length)
    await file.datasync()
  }
  try {
    await fill(bytes)
  } catch (cause) {
    await fill(old).catch(() => {
      const message = `${path} was written only in part (${messageOf(cause)}). To restore it, run: dsh undo --force`
      throw new DshError('write-incomplete', message, { cause })
    })
    throw cause
  } finally {
    await file.close()
  }
}

/** Only the wait for the disk goes to the thread pool. For the other calls, the trip there would cost more than the call. */
async function replace(path: string, content: Uint8Array | AsyncIterable<Uint8Array>, mode?: number): Promise<void> {
  const found = lstat(path)
  const old = found?.isFile() ? found : undefined
  await putInPlace(path, async (temporary) => {
    const descriptor = openSync(temporary, 'wx')
    try {
      if (old) keepOwner(descriptor, old)
      if (old || mode !== undefined) fchmodSync(descriptor, mode ?? (old?.mode ?? 0) & 0o7777)
      for await (const bytes of content instanceof Uint8Array ? [content] : content) writeFileSync(descriptor, bytes)
      await waitForDisk(descriptor)
    } finally {
      closeSync(descriptor)
    }
  })
}

function keepOwner(descriptor: number, { uid, gid }: Stats): void {
  try {
    fchownSync(descriptor, uid, gid)
  } catch {
    // Only root can give a file away, and the write is wanted even so.
  }
}

/** Has a file or link made under another name, and then gives it its own in one step. */
async function putInPlace(path: string, make: (temporary: string | Buffer) => Promise<void>): Promise<void> {
  if (!lstat(dirname(path))?.isDirectory()) await mkdir(nativePath(dirname(path)), { recursive: true })
  const temporary = nativePath(partOf(path))
  if (lstat(partOf(path))) await rm(temporary, { force: true })
  try {
    await make(temporary)
    renameSync(temporary, nativePath(path))
  } catch (error) {
    await rm(temporary, { force: true })
    throw error
  }
}
