import { keepState } from '../../base/file-state.ts'
import type { FileState } from '../../seams/events.ts'
import type { Session } from '../../seams/session.ts'
import type { Entry } from './entry.ts'
import type { FileDifference, Interpretation } from './interpret.ts'
import type { Objects } from './objects.ts'

const batchBytes = 16 * 2 ** 20

/** The call that some changes are put down to. */
export interface Owner {
  session: Session
  call: number
  /** Other commands of the same task ran at the same time. */
  shared?: boolean
  uncertain?: string
  /** After a crash: until when the shell may have been at work. */
  untilMs?: number
}

/** Logs changes with their content, a batch at a time. Gives the paths whose earlier content could not be saved. */
export async function logChanges(owner: Owner, changes: Interpretation, objects: Objects): Promise<string[]> {
  const { session, call, uncertain } = owner
  const { replaced, replacedFolders, moves, files, folders } = changes
  const seqBefore = session.lastSeq
  const lost = await logFiles(owner, replaced, objects)
  if (replacedFolders.length > 0)
    session.append('file/folders', { call, created: [], before: replacedFolders, uncertain })
  for (const move of moves) session.append('file/move', { call, ...move, uncertain })
  const lostLater = await logFiles(owner, files, objects)
  if (folders.created.length + folders.before.length > 0)
    session.append('file/folders', { call, ...folders, uncertain })
  if (session.lastSeq > seqBefore) session.sync()
  return [...lost, ...lostLater]
}

async function logFiles(owner: Owner, files: FileDifference[], objects: Objects): Promise<string[]> {
  const { session, call, shared, untilMs = Infinity } = owner
  const lost: string[] = []
  for (const batch of batchesOf(files)) {
    const contents = await objects.read(batch.flatMap((it) => [it.before?.object ?? [], it.after?.object ?? []].flat()))
    for (const { path, before, after, uncertain = owner.uncertain } of batch) {
      const states = {
        before: await stateOf(session, before, contents),
        after: await stateOf(session, after, contents),
      }
      if (before?.object && states.before?.unkept) lost.push(path)
      const late = (after?.ctimeMs ?? 0) > untilMs || undefined
      session.append('file/change', { call, path, ...states, shared, uncertain, late })
    }
  }
  return lost
}

async function stateOf(
  session: Session,
  entry: Entry | undefined,
  contents: Map<string, Buffer>,
): Promise<FileState | null> {
  if (!entry) return null
  const { kind, mode, size, object = '', target, unkept = 'unreadable' } = entry
  if (target !== undefined) return { link: target }
  if (kind === 'folder') return { unkept, folder: true }
  const bytes = contents.get(object)
  // A file that does not fit on the disk must not cost the others their record.
  const kept = bytes && (await keepState(session.blobs, bytes, mode).catch(() => undefined))
  return kept ?? { unkept, size: size || undefined }
}

function* batchesOf(files: FileDifference[]): Iterable<FileDifference[]> {
  let batch: FileDifference[] = []
  let bytes = 0
  for (const file of files) {
    batch.push(file)
    for (const entry of [file.before, file.after]) if (entry?.object) bytes += entry.size
    if (bytes < batchBytes) continue
    yield batch
    batch = []
    bytes = 0
  }
  yield batch
}
