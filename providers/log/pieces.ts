// Large values are often nearly the same: a file before and after an edit, and the result of reading it. So a value is
// cut into chunks, and a chunk that is already on disk is only referred to.
//
// A cut is made where the last few bytes hash to a certain pattern, not at fixed offsets. An inserted line therefore
// changes one chunk, and the cuts after it fall on the same text as before.
import { createHash } from 'node:crypto'

/** A range of the file that is named `hash` among a session's values. */
export type Piece = [hash: string, offset: number, length: number]

const smallChunks = { shortest: 4096, longest: 32_768 }
/** Looking for cuts takes time, so in a value of more than this, most bytes are skipped. */
const largeValueBytes = 2 * 2 ** 20
const largeChunks = { shortest: 65_536, longest: 81_920 }
/** Twelve bits, so that a cut comes about 4 KB after it first may. */
const cutPattern = 0xfff0_0000
/** An arbitrary number for each byte, the same in every process. */
const byteHashes = Int32Array.from({ length: 256 }, (_, byte) => {
  const mixed = Math.imul(byte + 1, 0x9e37_79b1)
  return Math.imul(mixed ^ (mixed >>> 15), 0x85eb_ca6b)
})

export interface Chunk {
  key: string
  offset: number
  bytes: Buffer
}

export function chunksOf(content: Buffer): Chunk[] {
  const chunks: Chunk[] = []
  for (let offset = 0; offset < content.length; ) {
    const bytes = content.subarray(offset, nextCut(content, offset))
    chunks.push({ key: createHash('sha256').update(bytes).digest('base64'), offset, bytes })
    offset += bytes.length
  }
  return chunks
}

function nextCut(content: Buffer, start: number): number {
  const { shortest, longest } = content.length > largeValueBytes ? largeChunks : smallChunks
  const end = Math.min(content.length, start + longest)
  let rolling = 0
  for (let index = start + shortest; index < end; index++) {
    rolling = ((rolling << 1) + (byteHashes[content[index] as number] as number)) | 0
    if ((rolling & cutPattern) === 0) return index + 1
  }
  return end
}

/** The same ranges, with neighbours in one file joined. */
export function joinPieces(pieces: Piece[]): Piece[] {
  const joined: Piece[] = []
  for (const [hash, offset, length] of pieces) {
    const last = joined.at(-1)
    if (last?.[0] === hash && last[1] + last[2] === offset) last[2] += length
    else joined.push([hash, offset, length])
  }
  return joined
}

/** Where a chunk of a value lies, if it is within one of the value's pieces. */
export function locateChunk(pieces: Piece[], { offset, bytes }: Chunk): Piece | undefined {
  let start = 0
  for (const [hash, from, length] of pieces) {
    if (offset >= start && offset + bytes.length <= start + length) return [hash, from + offset - start, bytes.length]
    start += length
  }
  return undefined
}
