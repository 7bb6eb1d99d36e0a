import { createHash } from 'node:crypto'
import { readFileSync, realpathSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { isInside } from '../../base/paths.ts'
import type { Fetch } from '../../base/proxy.ts'
import { isUrl } from './config.ts'
import { bodyOf, fetchInOrigin, maxBodyMb } from './http.ts'

/** Reads a document and the parts that it refers to, each once. A part must be in its folder, or on its origin. */
export class Sources {
  /** The document's URL. */
  readonly root: string
  readonly #host: { fetch: Fetch; signal: AbortSignal; isSecret(path: string): boolean }
  readonly #read = new Map<string, Promise<Buffer>>()

  constructor(document: string, host: { fetch: Fetch; signal: AbortSignal; isSecret(path: string): boolean }) {
    this.root = isUrl(document) ? new URL(document).href.replace(/#.*/, '') : pathToFileURL(realpathSync(document)).href
    this.#host = host
  }

  get urls(): string[] {
    return [...this.#read.keys()]
  }

  read(url: string): Promise<Buffer> {
    const bytes = this.#read.get(url) ?? this.#load(url)
    this.#read.set(url, bytes)
    return bytes
  }

  /** Changes whenever the content does. */
  async digest(url: string): Promise<string> {
    const bytes = await this.read(url).catch(() => undefined)
    return bytes ? createHash('sha256').update(bytes).digest('hex') : 'unread'
  }

  async #load(url: string): Promise<Buffer> {
    if (this.#read.size > 5000) throw new Error('the document has more than 5,000 parts')
    const target = new URL(url)
    const root = new URL(this.root)
    if (target.protocol !== root.protocol || target.host !== root.host) throw new Error('it is on another host')
    if (target.protocol === 'file:') return this.#readFile(fileURLToPath(target))
    const { fetch, signal } = this.#host
    const response = await fetchInOrigin(fetch, target, { method: 'GET', headers: new Headers(), signal })
    const bytes = await bodyOf(response)
    if (response.ok) return bytes
    const location = response.headers.get('location')
    throw new Error(`the server answered ${response.status}${location ? `, and points to ${location}` : ''}`)
  }

  #readFile(path: string): Buffer {
    const document = fileURLToPath(this.root)
    const real = realpathSync(path)
    if (real !== document) {
      if (!isInside(dirname(document), real)) throw new Error("it is outside the document's folder")
      if ([path, real].some(this.#host.isSecret)) throw new Error('it is a secret file, or a deny rule covers it')
    }
    const stat = statSync(real)
    if (!stat.isFile()) throw new Error('it is not a file')
    if (stat.size > maxBodyMb * 2 ** 20) throw new Error(`it has more than ${maxBodyMb} MB`)
    return readFileSync(real)
  }
}
