import { isUtf8 } from 'node:buffer'
import { createHash } from 'node:crypto'
import { posix } from 'node:path'
import pLimit, { type LimitFunction } from 'p-limit'
import { allOf } from '../../base/events.ts'
import { absolutePath, displayPath, isInside } from '../../base/paths.ts'
import { perSession } from '../../base/sessions.ts'
import { DshError } from '../../kernel/index.ts'
import type { FileState } from '../../seams/events.ts'
import type { FileSystem } from '../../seams/fs.ts'
import type { Call } from '../../seams/tools.ts'
import { realPathOf } from '../core/real-path.ts'

export type TextState = FileState & { text: string }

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

const hashOf = (text: string): string => createHash('sha1').update(text).digest('hex')

/** For each file that the agent has read, the hash of what it believes is there. */
const knownOf = perSession((session) => {
  const known = new Map<string, string>()
  for (const { data } of allOf(session.read(), 'file/read')) known.set(data.path, data.hash)
  return known
})

export async function locate(fs: FileSystem, call: Call, given: string): Promise<Located> {
  const real = await realPathOf(fs, call, given)
  const plain = absolutePath(fs.root, given)
  return { real, path: displayPath(fs.root, isInside(fs.root, plain) && !given.startsWith('~') ? plain : real) }
}

export async function readBytes(
  fs: FileSystem,
  { real, path }: Located,
): Promise<{ bytes: Buffer; mode: number } | null> {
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
  return { bytes: await (stat.size > largeFileBytes ? largeReads(read) : read()), mode: stat.mode }
}

/** The text includes any byte-order mark. Null if there is no such file. */
export async function readText(fs: FileSystem, file: Located): Promise<TextState | null> {
  const found = await readBytes(fs, file)
  if (!found) return null
  if (isUtf8(found.bytes)) return { text: found.bytes.toString(), mode: found.mode }
  throw new DshError(
    'not-utf8',
    `${file.path} is not UTF-8 text, and was left as it is. Use bash to convert or inspect it.`,
  )
}

export function missing({ path }: Located): never {
  throw new DshError('file-not-found', `No such file: ${path}`)
}

export function remember(fs: FileSystem, { id, agent: { session } }: Call, file: Located, text: string): void {
  const path = displayPath(fs.root, file.real)
  const hash = hashOf(text)
  if (knownOf(session).get(path) === hash) return
  knownOf(session).set(path, hash)
  session.append('file/read', { call: id, path, hash })
}

export function knowledge(fs: FileSystem, call: Call, file: Located, text: string): 'unread' | 'current' | 'stale' {
  const hash = knownOf(call.agent.session).get(displayPath(fs.root, file.real))
  if (hash === undefined) return 'unread'
  return hash === hashOf(text) ? 'current' : 'stale'
}

/** Rewrites a file under its lock. The change is on disk in the log before it is made. */
export async function rewrite<Plan extends { text: string }>(
  fs: FileSystem,
  call: Call,
  file: Located,
  plan: (before: TextState | null) => Plan,
): Promise<Plan> {
  const lock = locks.get(file.real) ?? pLimit(1)
  locks.set(file.real, lock)
  try {
    return await lock(async () => {
      const before = await readText(fs, file)
      const planned = plan(before)
      if (planned.text !== before?.text) await change(fs, call, file, before, planned.text)
      return planned
    })
  } finally {
    if (lock.activeCount + lock.pendingCount === 0) locks.delete(file.real)
  }
}

async function change(
  fs: FileSystem,
  call: Call,
  file: Located,
  before: TextState | null,
  text: string,
): Promise<void> {
  if (!text.isWellFormed()) {
    throw new DshError('not-utf8', `The new text of ${file.path} holds half a character, which UTF-8 cannot store.`)
  }
  const { session } = call.agent
  const show = (path: string): string => displayPath(fs.root, path)
  const folders = before ? [] : await missingFolders(fs, posix.dirname(file.real))
  const after = { text, mode: before?.mode }
  call.signal.throwIfAborted()
  session.append('file/change', {
    call: call.id,
    path: show(file.real),
    before,
    after,
    ...(folders[0] && { folders: folders.map(show) }),
  })
  session.sync()
  await fs.write(file.real, Buffer.from(text))
  const known = knowledge(fs, call, file, before?.text ?? '')
  if (known === 'current' || (known === 'stale' && !before)) remember(fs, call, file, text)
}

async function missingFolders(fs: FileSystem, folder: string): Promise<string[]> {
  const stat = await fs.stat(folder)
  if (!stat) return [...(await missingFolders(fs, posix.dirname(folder))), folder]
  if (stat.kind === 'folder') return []
  throw new DshError('not-a-folder', `${displayPath(fs.root, folder)} is a file, so nothing can be created under it.`)
}
