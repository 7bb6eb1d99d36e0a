import { createHash, randomUUID } from 'node:crypto'
import {
  closeSync,
  copyFileSync,
  createReadStream,
  existsSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { Blobs, ByteSource } from '../../seams/file-state.ts'
import type { Values } from './values.ts'

/** The contents of files, kept among a session's large values. Each is named by the SHA-256 of its bytes. */
export class BlobFiles implements Blobs {
  readonly #values: Values

  constructor(values: Values) {
    this.#values = values
  }

  async put(source: ByteSource): Promise<{ blob: string; size: number }> {
    mkdirSync(this.#values.folder, { recursive: true, mode: 0o700 })
    const part = join(this.#values.folder, `${randomUUID()}.part`)
    const descriptor = openSync(part, 'wx', 0o600)
    try {
      const hash = createHash('sha256')
      let size = 0
      for await (const bytes of source instanceof Uint8Array ? [source] : source) {
        hash.update(bytes)
        size += bytes.length
        writeFileSync(descriptor, bytes)
      }
      const blob = hash.digest('hex')
      if (!existsSync(this.#file(blob))) {
        renameSync(part, this.#file(blob))
        this.#values.added(this.#file(blob))
      }
      return { blob, size }
    } finally {
      closeSync(descriptor)
      rmSync(part, { force: true })
    }
  }

  async *get(blob: string): AsyncIterable<Buffer> {
    try {
      if (!/^[0-9a-f]{64}$/.test(blob)) throw new Error('that is not a hash')
      const hash = createHash('sha256')
      for await (const bytes of createReadStream(this.#file(blob))) {
        hash.update(bytes)
        yield bytes
      }
      if (hash.digest('hex') !== blob) throw new Error('its content does not match its hash')
    } catch (error) {
      throw new DshError('log-damaged', `The kept file ${this.#file(blob)} cannot be read: ${messageOf(error)}`)
    }
  }

  /** Takes over the blobs of another session, as hard links where the disk has them. */
  share(other: BlobFiles): void {
    const source = other.#values.folder
    const names = existsSync(source) ? readdirSync(source).filter((name) => name.endsWith('.blob')) : []
    if (names.length > 0) mkdirSync(this.#values.folder, { recursive: true, mode: 0o700 })
    for (const name of names) {
      const file = join(this.#values.folder, name)
      try {
        linkSync(join(source, name), file)
      } catch {
        copyFileSync(join(source, name), file)
      }
      this.#values.added(file)
    }
  }

  #file(blob: string): string {
    return join(this.#values.folder, `${blob}.blob`)
  }
}
