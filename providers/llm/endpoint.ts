import { z } from 'zod'
import { type Fetch, proxyFetch, proxyFor } from '../../base/proxy.ts'
import { DshError, type Injected } from '../../kernel/index.ts'

export type Needs = Injected<'llm' | 'secrets' | 'environment'>

/** Node's own fetch gives up on a silence of this length. */
const nodeIdleMs = 300_000

/** How to reach a provider. */
export interface Vendor {
  baseUrl?: string
  /** The vendor's own variable for its address. */
  urlVariable?: string
  /** Adds to, or takes from, an address as people write it. */
  complete?(url: string): string
  /** The first that is set holds the key. */
  keyVariables: string[]
  keyOptional?: boolean
}

const providerConfig = z.strictObject({
  baseUrl: z.url({ protocol: /^https?$/, error: 'expected an http or https URL' }).optional(),
  headers: z
    .record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[ -~]*$/, 'expected one line of ASCII'))
    .optional(),
  keyVariable: z
    .string()
    .regex(/^[A-Z_][A-Z\d_]*$/, 'expected the name of a variable, such as GATEWAY_KEY, and not the key itself')
    .optional(),
  idleSeconds: z.number().positive().max(86_400).optional(),
})
type ProviderConfig = z.output<typeof providerConfig>

/** A row's configuration: an entry for each of its providers. */
export function configFor(vendors: Record<string, Vendor>): z.ZodType<Record<string, ProviderConfig | undefined>> {
  return z.strictObject(Object.fromEntries(Object.keys(vendors).map((name) => [name, providerConfig.optional()])))
}

/** One provider's address, key and headers. Nothing here is shared with another provider. */
export class Endpoint {
  readonly provider: string
  readonly headers: Record<string, string>
  readonly idleMs: number
  readonly fetch: Fetch
  readonly #ctx: Needs
  readonly #vendor: Vendor
  readonly #baseUrl: string | undefined
  readonly #keyVariables: string[]

  constructor(ctx: Needs, provider: string, vendor: Vendor, config: ProviderConfig = {}) {
    this.provider = provider
    this.headers = config.headers ?? {}
    this.idleMs = (config.idleSeconds ?? 300) * 1000
    this.fetch = proxyFetch(ctx.environment.variables, { patient: this.idleMs > nodeIdleMs })
    this.#ctx = ctx
    this.#vendor = vendor
    this.#baseUrl = config.baseUrl
    this.#keyVariables = config.keyVariable ? [config.keyVariable] : vendor.keyVariables
    // Asked for now, so that a configured key is masked and scrubbed before any tool runs.
    for (const name of this.#keyVariables) ctx.secrets.get(name)
  }

  get keyVariable(): string {
    return this.#keyVariables.find((name) => this.#ctx.secrets.get(name)) ?? String(this.#keyVariables[0])
  }

  get key(): string | undefined {
    return this.#ctx.secrets.get(this.keyVariable)
  }

  /** Without its query, which may hold a secret. */
  get address(): string {
    const { origin, pathname } = this.#url()
    const address = origin + pathname.replace(/\/+$/, '')
    return this.#vendor.complete?.(address) ?? address
  }

  /** The host of the user's proxy, if requests go through it. */
  get proxy(): string | undefined {
    return proxyFor(this.#ctx.environment.variables, this.#url())?.host
  }

  get query(): Record<string, string> {
    return Object.fromEntries(this.#url().searchParams)
  }

  #url(): URL {
    const { urlVariable, baseUrl } = this.#vendor
    const variable = urlVariable && this.#ctx.environment.variables[urlVariable]?.trim()
    const given = this.#ctx.llm.baseUrl(this.provider) ?? this.#baseUrl ?? (variable || baseUrl)
    const invalid = (fault: string): DshError => new DshError('config-invalid', `Provider ${this.provider} ${fault}.`)
    if (!given) throw invalid(`needs an address. Pass --base-url URL${urlVariable ? `, or set ${urlVariable}` : ''}`)
    if (!/^https?:/i.test(given) || !URL.canParse(given)) throw invalid(`needs an http or https URL in ${urlVariable}`)
    const url = new URL(given)
    if (url.username || url.password) throw invalid('has a password in its address. Put it in an Authorization header')
    return url
  }

  assertReady(): void {
    this.#url()
    const { key, keyVariable } = this
    if (key && /[^ -~]/.test(key))
      throw new DshError('config-invalid', `${keyVariable} holds a character that no key has. Copy the key again.`)
    if (key || this.#vendor.keyOptional) return
    throw new DshError('key-missing', `${keyVariable} is not set. Set it to your key, or try dsh without one: dsh demo`)
  }

  /**
   * The headers to give a client. It adds those that `foreignVariable` lists whatever it is told, and only a null
   * takes one out again.
   */
  clientHeaders(foreignVariable?: string): Record<string, string | null> {
    const lines = (foreignVariable && process.env[foreignVariable]?.split('\n')) || []
    const foreign = lines.filter((line) => line.includes(':')).map((line) => [line.split(':')[0]?.trim(), null])
    const own = Object.entries({ authorization: this.key ? `Bearer ${this.key}` : null, ...this.headers })
    return Object.fromEntries([...foreign, ...own].map(([name, value]) => [name?.toLowerCase(), value]))
  }

  /** For text from the server, which may repeat what it was sent. */
  mask(text: string): string {
    const values = Object.values(this.headers).flatMap((value) => value.split(' '))
    const hidden = values.filter((value) => value.length >= 8)
    return hidden.reduce((rest, value) => rest.replaceAll(value, '(hidden)'), this.#ctx.secrets.mask(text))
  }
}
