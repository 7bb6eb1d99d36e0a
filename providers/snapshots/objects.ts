import { createHash, randomUUID } from 'node:crypto'
import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { deflateSync, inflateSync } from 'node:zlib'
import { codeOf } from '../../kernel/index.ts'
import type { Git } from './git.ts'
import { Packs } from './packs.ts'

const headerOf = (bytes: Buffer): string => `blob ${bytes.length}\0`
const idOf = (bytes: Buffer): string => createHash('sha1').update(headerOf(bytes)).update(bytes).digest('hex')
const loosePath = (folder: string, id: string): string => `${folder}/${id.slice(0, 2)}/${id.slice(2)}`

/**
 * The contents of files, in git's object format so that what a repository already holds can be hard-linked and not
 * copied. An id is always computed from the bytes in the workspace. A file that git filtered, or whose line endings it
 * converted, therefore matches nothing in the repository and is copied as it is.
 */
export class Objects {
  readonly packs: Packs
  /** Set once an object turned out to be missing or wrong. */
  damaged = false
  readonly #folder: string
  readonly #git: Git
  readonly #madeFolders = new Set<string>()

  constructor(store: string, git: Git) {
    this.#folder = join(store, 'objects')
    this.#git = git
    this.packs = new Packs(join(this.#folder, 'pack'), git)
  }

  /** Gives the id. `lender` is the `objects` folder of the repository that the file is in. */
  keep(bytes: Buffer, lender?: string): string {
    const id = idOf(bytes)
    if (this.packs.has(id)) return id
    const prefix = id.slice(0, 2)
    if (!this.#madeFolders.has(prefix)) mkdirSync(join(this.#folder, prefix), { recursive: true })
    this.#madeFolders.add(prefix)
    const file = loosePath(this.#folder, id)
    if (lender !== undefined && link(loosePath(lender, id), file)) return id
    if (!existsSync(file)) this.#write(file, bytes)
    return id
  }

  /** The contents that could be read and match their ids. They are all in memory at once, so ask in batches. */
  async read(ids: string[]): Promise<Map<string, Buffer>> {
    const found = new Map<string, Buffer>()
    const accept = (id: string, bytes: Buffer | undefined): void => {
      if (bytes && idOf(bytes) === id) found.set(id, bytes)
    }
    for (const id of ids) accept(id, this.#readLoose(id))
    const packed = ids.filter((id) => !found.has(id))
    if (packed.length > 0) for (const [id, bytes] of await this.#readPacked(packed)) accept(id, bytes)
    if (packed.some((id) => !found.has(id))) this.damaged = true
    return found
  }

  #write(file: string, bytes: Buffer): void {
    const part = `${file}.${randomUUID()}`
    try {
      const compressed = deflateSync(Buffer.concat([Buffer.from(headerOf(bytes)), bytes]), { level: 1 })
      writeFileSync(part, compressed, { mode: 0o400 })
      renameSync(part, file)
    } catch (error) {
      rmSync(part, { force: true })
      throw error
    }
  }

  #readLoose(id: string): Buffer | undefined {
    try {
      const whole = inflateSync(readFileSync(loosePath(this.#folder, id)), { maxOutputLength: 2 ** 26 })
      return whole.subarray(whole.indexOf(0) + 1)
    } catch {
      return undefined
    }
  }

  async #readPacked(ids: string[]): Promise<[id: string, bytes: Buffer][]> {
    const input = `${ids.join('\n')}\n`
    const output = await this.#git(['cat-file', '--batch'], { input }).catch(() => Buffer.of())
    const found: [string, Buffer][] = []
    for (let offset = 0; offset < output.length; ) {
      const start = output.indexOf('\n', offset) + 1 || output.length
      const [id = '', , size] = output.toString('latin1', offset, start).split(' ')
      // A missing object is a line with no size, and no content follows it.
      offset = size === undefined ? start : start + Number(size) + 1
      if (size !== undefined) found.push([id, output.subarray(start, offset - 1)])
    }
    return found
  }
}

function link(source: string, file: string): boolean {
  try {
    linkSync(source, file)
    return true
  } catch (error) {
    return codeOf(error) === 'EEXIST'
  }
}
