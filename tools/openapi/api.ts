import { fileURLToPath } from 'node:url'
import { isHidden } from '../../base/paths.ts'
import { type Fetch, proxyFetch } from '../../base/proxy.ts'
import { plural } from '../../base/text.ts'
import { type Disposer, DshError, type Injected } from '../../kernel/index.ts'
import type { ApiStatus } from '../../seams/openapi.ts'
import { checkDocument, loadCatalog } from './cache.ts'
import type { Catalog } from './catalog.ts'
import { type ApiConfig, isUrl } from './config.ts'
import { reasonOf } from './http.ts'
import { Sources } from './sources.ts'
import { baseOf, toolOf } from './tool.ts'

type Needs = Injected<'tools' | 'environment' | 'secrets'>

const downloadMs = 30_000
/** When Node's own `fetch` gives up on a silent server. */
const nodeTimeoutMs = 300_000

/** One document and its tools. It is read when tools are first needed. */
export class Api {
  readonly name: string
  /** The document and its parts, if they are local. */
  readonly files: string[]
  loaded = false
  readonly #ctx: Needs
  readonly #config: ApiConfig
  readonly #fetch: Fetch
  #loading?: Promise<void>
  #operations = 0
  #problems: string[] = []

  constructor(ctx: Needs, name: string, config: ApiConfig) {
    this.name = name
    this.files = isUrl(config.document) ? [] : [config.document]
    this.#ctx = ctx
    this.#config = config
    this.#fetch = proxyFetch(ctx.environment.variables, { patient: config.timeoutMs > nodeTimeoutMs })
  }

  /** A faulty file is bad configuration. A URL is not fetched this early. */
  async check(): Promise<void> {
    if (isUrl(this.#config.document)) return
    await checkDocument(this.#sources(), this.#ctx.environment.home).catch((error) => {
      throw new DshError('config-invalid', this.#describe(error))
    })
  }

  /** Never rejects: if the document cannot be used, the session goes on without its tools. */
  refresh(signal?: AbortSignal): Promise<void> {
    this.#loading ??= this.#load(signal).catch((error) => {
      this.#problems = [this.#describe(error)]
      if (signal?.aborted) this.#loading = undefined
      else this.#ctx.emit('warning', this.#describe(error))
    })
    return this.#loading
  }

  async status(): Promise<ApiStatus> {
    await this.refresh()
    const { name, loaded } = this
    return { name, loaded, document: this.#shownDocument, operations: this.#operations, problems: this.#problems }
  }

  #describe(error: unknown): string {
    const reason = reasonOf(error)
      .split('\n')[0]
      ?.replace(/[:.]?$/, '.')
    return `OpenAPI ${this.name}: cannot use ${this.#shownDocument}: ${reason}`
  }

  /** Without a URL's user and query, which may hold a secret. */
  get #shownDocument(): string {
    const { document } = this.#config
    return isUrl(document) ? document.replace(/\/\/[^/]*@/, '//').replace(/\?.*/, '') : document
  }

  #sources(stop?: AbortSignal): Sources {
    return new Sources(this.#config.document, {
      fetch: this.#fetch,
      signal: AbortSignal.any([AbortSignal.timeout(downloadMs), ...(stop ? [stop] : [])]),
      isSecret: (path) => isHidden(this.#ctx, { tool: 'read', mode: 'workspace-write' }, path),
    })
  }

  async #load(stop?: AbortSignal): Promise<void> {
    const ctx = this.#ctx
    const sources = this.#sources(stop)
    const catalog = await loadCatalog(sources, ctx.environment.home)
    stop?.throwIfAborted()
    for (const url of sources.urls.filter((each) => each !== sources.root)) {
      if (url.startsWith('file:') && (await sources.digest(url)) !== 'unread') this.files.push(fileURLToPath(url))
    }
    await this.#register(catalog)
    this.loaded = true
    this.#operations = catalog.operations.length
    this.#problems = this.#problemsOf(catalog)
    for (const problem of this.#problems) ctx.emit('warning', `OpenAPI ${this.name}: ${problem}`)
  }

  /** All the tools, or none. */
  async #register(catalog: Catalog): Promise<void> {
    const ctx = this.#ctx
    const host = { name: this.name, config: this.#config, secrets: ctx.secrets, fetch: this.#fetch }
    const disposers: Disposer[] = []
    try {
      for (const operation of catalog.operations)
        disposers.push(ctx.tools.register(ctx, toolOf(operation, catalog, host)))
    } catch (error) {
      for (const dispose of disposers) await dispose()
      throw error
    }
  }

  #problemsOf({ operations, problems }: Catalog): string[] {
    const { tokenVariable } = this.#config
    const all = problems.slice(0, 5)
    if (problems.length > 5) all.push(`It has ${plural(problems.length - 5, 'more problem')}.`)
    if (operations.length === 0) all.push('The document has no operations.')
    if (operations.some((operation) => !baseOf(operation, this.#config)))
      all.push(`The document names no whole server. Set openapi.config.apis.${this.name}.baseUrl.`)
    if (tokenVariable && !this.#ctx.secrets.get(tokenVariable)) all.push(`${tokenVariable} is not set.`)
    return all
  }
}
