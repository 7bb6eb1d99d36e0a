import { createHash } from 'node:crypto'
import { bytesOf } from '../../base/file-state.ts'
import type { FileState } from '../../seams/events.ts'
import type { Blobs } from '../../seams/file-state.ts'
import type { FileSystem } from '../../seams/fs.ts'

export async function* readPieces(fs: FileSystem, path: string): AsyncIterable<Uint8Array> {
  yield* fs.readStream?.(path) ?? [await fs.read(path)]
}

export async function* contentOf(state: FileState, blobs: Pick<Blobs, 'get'>): AsyncIterable<Uint8Array> {
  yield* state.blob ? blobs.get(state.blob) : [bytesOf(state)]
}

export async function hashOfFile(fs: FileSystem, path: string): Promise<string> {
  const hash = createHash('sha256')
  for await (const bytes of readPieces(fs, path)) hash.update(bytes)
  return hash.digest('hex')
}

/** The same for equal content, whether that is held as text, as base64 or as a blob. */
export function hashOfState(state: FileState): string {
  return state.blob ?? createHash('sha256').update(bytesOf(state)).digest('hex')
}

/** Whether two states are known to have the same content. */
export function isSameContent(a: FileState | null, b: FileState | null): boolean {
  if (!a || !b) return a === b
  if (a.unkept || b.unkept) return false
  if (a.link !== undefined || b.link !== undefined) return a.link === b.link
  if (a.text !== undefined && b.text !== undefined) return a.text === b.text
  return hashOfState(a) === hashOfState(b)
}
