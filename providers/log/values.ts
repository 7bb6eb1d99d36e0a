import { createHash } from 'node:crypto'
import { closeSync, existsSync, fsyncSync, openSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { writePrivate } from '../../base/atomic-write.ts'
import { DshError, messageOf } from '../../kernel/index.ts'

const hashOf = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex')

/** The large values of one session, each a file of JSON that is named by its SHA-256. */
export class Values {
  readonly folder: string
  #unsynced: string[] = []

  constructor(folder: string) {
    this.folder = folder
  }

  put(json: string): string {
    const bytes = Buffer.from(json)
    const hash = hashOf(bytes)
    const file = join(this.folder, hash)
    if (existsSync(file)) return hash
    writePrivate(file, bytes)
    this.added(file)
    return hash
  }

  /** Notes a new file in the folder, for the next `sync`. */
  added(file: string): void {
    this.#unsynced.push(file)
  }

  get(hash: string, unmask: (text: string) => string): unknown {
    try {
      if (!/^[0-9a-f]{64}$/.test(hash)) throw new Error('that is not a hash')
      const bytes = readFileSync(join(this.folder, hash))
      if (hashOf(bytes) !== hash) throw new Error('its content does not match its hash')
      return JSON.parse(unmask(bytes.toString()))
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
}

export function syncPath(path: string): void {
  const descriptor = openSync(path, 'r')
  try {
    fsyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}
