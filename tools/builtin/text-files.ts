import { createHash } from 'node:crypto'
import { posix } from 'node:path'
import pLimit, { type LimitFunction } from 'p-limit'
import { allOf } from '../../base/events.ts'
import { stateOf } from '../../base/file-state.ts'
import { absolutePath, displayPath, isInside } from '../../base/paths.ts'
import { perSession } from '../../base/sessions.ts'
import { DshError } from '../../kernel/index.ts'
import type { FileSystem } from '../../seams/fs.ts'
import type { Call } from '../../seams/tools.ts'
import { isInPrivateTmp, realPathOf, shownPath } from '../core/real-path.ts'
import { encodingNamed } from './encodings.ts'
import { notFound } from './missing-file.ts'

/** A file's bytes, and the text that they stand for. */
export interface TextFile {
  text: string
  bytes: Buffer
  mode?: number
  links?: number
}

export interface Located {
  real: string
  /** As results and errors give it. */
  path: string
}

const maxFileBytes = 100 * 2 ** 20
/** Files larger than this are read two at a time, so that many calls at once do not fill the memory. */
const largeFileBytes = 4 * 2 ** 20
const largeReads = pLimit(2)
/** By real path, for every harness in the process. */
const locks = new Map<string, LimitFunction>()

const hashOf = (bytes: Buffer): string => createHash('sha1').update(bytes).digest('hex')

/** For each file that the agent has read, the hash of what it believes is there. */
const knownOf = perSession((session) => {
  const known = new Map<string, string>()
  for (const { data } of allOf(session.read(), 'file/read')) known.set(data.path, data.hash)
  return known
})

export async function locate(fs: FileSystem, call: Call, given: string): Promise<Located> {
  const real = await realPathOf(fs, call, given)
  const plain = absolutePath(fs.root, given)
  return { real, path: shownPath(fs, call, isInside(fs.root, plain) && !given.startsWith('~') ? plain : real) }
}

export async function readBytes(
  fs: FileSystem,
  { real, path }: Located,
): Promise<{ bytes: Buffer; mode: number; links?: number } | null> {
  const stat = await fs.stat(real)
  if (!stat) return null
  if (stat.kind === 'folder')
    throw new DshError('not-a-file', `${path} is a folder (directory), not a file. List it with glob.`)
  if (stat.kind !== 'file') throw new DshError('not-a-file', `${path} is a device, pipe or socket, not a regular file.`)
  if (stat.size > maxFileBytes) {
    throw new DshError(
      'file-too-large',
      `${path} has ${stat.size} bytes, and the limit is 100 MB. Filter it with grep or bash.`,
    )
  }
  const read = (): Promise<Buffer> => fs.read(real)
  return { bytes: await (stat.size > largeFileBytes ? largeReads(read) : read()), mode: stat.mode, links: stat.links }
}

/** The text includes any byte-order mark. Null if there is no such file. */
export async function readText(fs: FileSystem, file: Located, encoding?: string): Promise<TextFile | null> {
  const found = await readBytes(fs, file)
  return found && { ...found, text: (await encodingNamed(encoding)).decode(found.bytes, file.path) }
}

export async function missing(fs: FileSystem, { real, path }: Located): Promise<never> {
  throw await notFound(fs, real, `No such file: ${path}`)
}

export function remember(fs: FileSystem, { id, agent: { session } }: Call, file: Located, bytes: Buffer): void {
  const path = displayPath(fs.root, file.real)
  const hash = hashOf(bytes)
  if (knownOf(session).get(path) === hash) return
  knownOf(session).set(path, hash)
  session.append('file/read', { call: id, path, hash })
}

export function knowledge(fs: FileSystem, call: Call, file: Located, bytes: Buffer): 'unread' | 'current' | 'stale' {
  const hash = knownOf(call.agent.session).get(displayPath(fs.root, file.real))
  if (hash === undefined) return 'unread'
  return hash === hashOf(bytes) ? 'current' : 'stale'
}

/** Runs `work` while no other call in this process changes the file. */
export async function withFileLock<Result>(file: Located, work: () => Promise<Result>): Promise<Result> {
  const lock = locks.get(file.real) ?? pLimit(1)
  locks.set(file.real, lock)
  try {
    return await lock(work)
  } finally {
    if (lock.activeCount + lock.pendingCount === 0) locks.delete(file.real)
  }
}

/** The change is on disk in the log before it is made. */
export async function changeFile(
  fs: FileSystem,
  call: Call,
  file: Located,
  before: TextFile | null,
  bytes: Buffer,
): Promise<void> {
  const { session } = call.agent
  const show = (path: string): string => displayPath(fs.root, path)
  const folders = before ? [] : await foldersToMake(fs, call, posix.dirname(file.real))
  const after = stateOf(bytes, before?.mode)
  call.signal.throwIfAborted()
  // The private /tmp ends with the process, so there is nothing in it to undo.
  if (!isInPrivateTmp(call, file.real))
    session.append('file/change', {
      call: call.id,
      path: show(file.real),
      before: before && stateOf(before.bytes, before.mode),
      after,
      ...(folders[0] && { folders: folders.map(show) }),
    })
  // A file with several names may be the target of the next write too, under another.
  const mayOverlap = (!before || before.links === 1) && bytes.length <= largeFileBytes
  const overlaps = mayOverlap && call.order?.release(file.real)
  if (overlaps && session.syncTogether) await session.syncTogether()
  else session.sync()
  await fs.write(file.real, bytes)
  const known = knowledge(fs, call, file, before?.bytes ?? Buffer.of())
  if (known === 'current' || (known === 'stale' && !before)) remember(fs, call, file, bytes)
}

/** An earlier write may be about to put a file where a folder is wanted, so a write that makes folders runs alone. */
async function foldersToMake(fs: FileSystem, { order }: Call, folder: string): Promise<string[]> {
  if (order && !(await fs.stat(folder))) await order.alone()
  return missingFolders(fs, folder)
}

async function missingFolders(fs: FileSystem, folder: string): Promise<string[]> {
  const stat = await fs.stat(folder)
  if (!stat) return [...(await missingFolders(fs, posix.dirname(folder))), folder]
  if (stat.kind === 'folder') return []
  throw new DshError('not-a-folder', `${displayPath(fs.root, folder)} is a file, so nothing can be created under it.`)
}
