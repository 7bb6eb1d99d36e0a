import { createHash } from 'node:crypto'
import { closeSync, existsSync, fsyncSync, openSync, readdirSync, readFileSync, readSync, statSync } from 'node:fs'
import { basename, join } from 'node:path'
import { writePrivate } from '../../base/atomic-write.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import { chunksOf, joinPieces, locateChunk, type Piece } from './pieces.ts'

const hashOf = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex')

/** A value of a size between these shares its chunks with earlier ones. A larger one would take too long to cut up. */
const sharedBytes = { least: 32_768, most: 32 * 2 ** 20 }
/** The index of chunks starts again at this many, which is about 10 MB of memory for 400 MB of values. */
const indexedChunks = 50_000
const piecesSuffix = '.pieces'

/**
 * The large values of one session, as JSON. Each is a file named by its SHA-256. One that is much like an earlier
 * value is instead a list of pieces of such files (pieces.ts).
 */
export class Values {
  readonly folder: string
  #unsynced: string[] = []
  #chunks: Map<string, Piece> | undefined
  /** The value last read. The state after one edit is the state before the next. */
  #recent: { hash: string; unmask: unknown; value: unknown } | undefined

  constructor(folder: string) {
    this.folder = folder
  }

  put(json: string): string {
    const bytes = Buffer.from(json)
    const hash = hashOf(bytes)
    if (existsSync(this.#file(hash)) || existsSync(this.#file(hash) + piecesSuffix)) return hash
    if (bytes.length < sharedBytes.least || bytes.length > sharedBytes.most) this.#write(hash, bytes)
    else this.#putShared(hash, bytes)
    return hash
  }

  /** Notes a new file in the folder, for the next `sync`. */
  added(file: string): void {
    this.#unsynced.push(file)
  }

  get(hash: string, unmask: (text: string) => string): unknown {
    if (this.#recent?.hash === hash && this.#recent.unmask === unmask) return this.#recent.value
    try {
      const value = JSON.parse(unmask(this.#read(hash).toString()))
      this.#recent = { hash, unmask, value }
      return value
    } catch (error) {
      throw new DshError(
        'log-damaged',
        `The stored value ${hash} in ${this.folder} cannot be read: ${messageOf(error)}`,
      )
    }
  }

  sync(): void {
    if (this.#unsynced.length === 0) return
    for (const path of [...this.#unsynced, this.folder]) syncPath(path)
    this.#unsynced = []
  }

  #putShared(hash: string, bytes: Buffer): void {
    const index = this.#index()
    const chunks = chunksOf(bytes)
    const fresh = chunks.filter(({ key }) => !index.has(key))
    if (fresh.length > chunks.length / 2) {
      this.#write(hash, bytes)
      for (const chunk of chunks) index.set(chunk.key, [hash, chunk.offset, chunk.bytes.length])
      return
    }
    const added = Buffer.concat(fresh.map((chunk) => chunk.bytes))
    const addedHash = hashOf(added)
    if (added.length > 0) this.#write(addedHash, added)
    let offset = 0
    for (const chunk of fresh) {
      index.set(chunk.key, [addedHash, offset, chunk.bytes.length])
      offset += chunk.bytes.length
    }
    const pieces = joinPieces(chunks.map(({ key }) => index.get(key) as Piece))
    this.#write(hash + piecesSuffix, JSON.stringify(pieces))
  }

  /** Where each known chunk lies. A resumed session starts with those of its newest values. */
  #index(): Map<string, Piece> {
    if (this.#chunks && this.#chunks.size < indexedChunks) return this.#chunks
    const index = new Map<string, Piece>()
    for (const hash of this.#newest(3)) {
      try {
        const bytes = this.#read(hash)
        const pieces = this.#piecesOf(hash) ?? [[hash, 0, bytes.length]]
        for (const chunk of chunksOf(bytes)) {
          const piece = locateChunk(pieces, chunk)
          if (piece) index.set(chunk.key, piece)
        }
      } catch {
        // A damaged value is reported when it is needed. Nothing new may refer to it.
      }
    }
    this.#chunks = index
    return index
  }

  #newest(count: number): string[] {
    return (existsSync(this.folder) ? readdirSync(this.folder) : [])
      .filter((name) => /^[0-9a-f]{64}(\.pieces)?$/.test(name))
      .map((name) => ({ name, stat: statSync(join(this.folder, name)) }))
      .filter(
        ({ name, stat: { size } }) =>
          name.endsWith(piecesSuffix) || (size >= sharedBytes.least && size <= sharedBytes.most),
      )
      .sort((a, b) => b.stat.mtimeMs - a.stat.mtimeMs)
      .slice(0, count)
      .map(({ name }) => basename(name, piecesSuffix))
  }

  #read(hash: string): Buffer {
    const pieces = this.#piecesOf(hash)
    const bytes = pieces ? this.#assemble(pieces) : readFileSync(this.#file(hash))
    if (hashOf(bytes) !== hash) throw new Error('its content does not match its hash')
    return bytes
  }

  #piecesOf(hash: string): Piece[] | undefined {
    const file = this.#file(hash) + piecesSuffix
    return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined
  }

  #assemble(pieces: Piece[]): Buffer {
    const bytes = Buffer.alloc(pieces.reduce((sum, [, , length]) => sum + length, 0))
    let filled = 0
    for (const [hash, offset, length] of pieces) {
      const descriptor = openSync(this.#file(hash), 'r')
      try {
        filled += readSync(descriptor, bytes, filled, length, offset)
      } finally {
        closeSync(descriptor)
      }
    }
    return bytes
  }

  #write(name: string, content: string | Buffer): void {
    const file = join(this.folder, name)
    writePrivate(file, content)
    this.added(file)
  }

  #file(hash: string): string {
    if (!/^[0-9a-f]{64}$/.test(hash)) throw new Error('that is not a hash')
    return join(this.folder, hash)
  }
}

export function syncPath(path: string): void {
  const descriptor = openSync(path, 'r')
  try {
    fsyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}
