import { isUtf8 } from 'node:buffer'
import type { FileState } from '../seams/events.ts'
import type { Blobs, ByteSource } from '../seams/file-state.ts'

export function stateOf(bytes: Buffer, mode?: number): FileState {
  return isUtf8(bytes) ? { text: bytes.toString(), mode } : { base64: bytes.toString('base64'), mode }
}

/** A file up to this size goes into the log itself, where the audit can show its diff. */
const inlineBytes = 2 * 2 ** 20

/** The state to log for a file with this content. A large or binary one is streamed into the session's blobs. */
export async function keepState(blobs: Blobs, source: ByteSource, mode?: number): Promise<FileState> {
  const pieces = piecesOf(source)
  const head: Uint8Array[] = []
  let size = 0
  while (size <= inlineBytes) {
    const { done, value } = await pieces.next()
    if (done) {
      const bytes = Buffer.concat(head)
      return isUtf8(bytes) ? { text: bytes.toString(), mode } : { ...(await blobs.put(bytes)), mode }
    }
    head.push(value)
    size += value.length
  }
  return { ...(await blobs.put(piecesOf(head, pieces))), mode }
}

async function* piecesOf(...sources: ByteSource[]): AsyncGenerator<Uint8Array, void> {
  for (const source of sources) yield* source instanceof Uint8Array ? [source] : source
}

export function bytesOf(state: FileState): Buffer {
  return state.text === undefined ? Buffer.from(state.base64 ?? '', 'base64') : Buffer.from(state.text)
}
