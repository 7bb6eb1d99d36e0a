// The user's own proxy, as HTTP_PROXY, HTTPS_PROXY and NO_PROXY describe it. Lower-case names win, as they do for curl.
import { BlockList, isIP } from 'node:net'
import querystring from 'node:querystring'
import type { Dispatcher, ProxyAgent } from 'undici'
import { DshError } from '../kernel/index.ts'
import type { Environment } from '../seams/environment.ts'

type Variables = Environment['variables']
/** Like `fetch`, but it takes no `Request`. */
export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>

/** What goes direct when NO_PROXY is not set at all. */
const loopback = 'localhost,127.0.0.0/8,::1,0.0.0.0'

export const withoutBrackets = (hostname: string): string => hostname.replace(/^\[|\]$/g, '')

/** The proxy through which `url` is reached, or nothing if it is reached directly. */
export function proxyFor(variables: Variables, url: URL): URL | undefined {
  const secure = url.protocol === 'https:'
  const names = [...(secure ? ['https_proxy', 'HTTPS_PROXY'] : []), 'http_proxy', 'HTTP_PROXY']
  const name = names.find((each) => variables[each]?.trim())
  const exempt = variables.no_proxy || (variables.NO_PROXY ?? variables.no_proxy ?? loopback)
  const port = url.port || (secure ? '443' : '80')
  if (!name || exempt.split(/[\s,]+/).some((entry) => exempts(entry, url.hostname, port))) return undefined
  const given = String(variables[name]).trim()
  const address = given.includes('://') ? given : `http://${given}`
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address)
  // The value is not quoted, because it may hold a password.
  throw new DshError('config-invalid', `${name} must be an http or https URL, such as http://proxy.example.com:3128.`)
}

/** The header for a proxy's URL that has a user. The password may be missing, or hold a `%` that escapes nothing. */
export function proxyAuthorization({ username, password }: URL): string | undefined {
  if (username === '') return undefined
  return `Basic ${Buffer.from(querystring.unescape(`${username}:${password}`)).toString('base64')}`
}

/** For undici. Plain HTTP is forwarded and not tunnelled, because many proxies allow a tunnel to port 443 only. */
export function proxyAgentOptions(proxy: URL): ProxyAgent.Options {
  return { uri: proxy.origin, token: proxyAuthorization(proxy), proxyTunnel: false }
}

/** An entry of NO_PROXY is `*`, a CIDR block, an address, or a domain with all below it. The last two may have a port. */
function exempts(entry: string, hostname: string, port: string): boolean {
  if (entry === '*') return true
  const host = withoutBrackets(hostname)
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? []
  if (isIP(network)) return isInBlock(host, network, Number(bits))
  const domain = entry.toLowerCase().replace(/^\*?\./, '')
  return domain !== '' && [host, hostname, `${hostname}:${port}`].some((name) => `.${name}`.endsWith(`.${domain}`))
}

function isInBlock(address: string, network: string, bits: number): boolean {
  const family = isIP(network) === 4 ? 'ipv4' : 'ipv6'
  if (isIP(address) !== isIP(network) || bits > (family === 'ipv4' ? 32 : 128)) return false
  const block = new BlockList()
  block.addSubnet(network, bits, family)
  return block.check(address, family)
}

/**
 * A `fetch` that honours the proxy variables, at each redirect too. Keep it for many requests, since it holds their
 * connections. Node's own `fetch` gives up after five minutes of silence; a `patient` one leaves that to its caller.
 */
export function proxyFetch(variables: Variables, { patient = false } = {}): Fetch {
  const hasProxy = ['http_proxy', 'HTTP_PROXY', 'https_proxy', 'HTTPS_PROXY'].some((name) => variables[name])
  if (!hasProxy && !patient) return (url, init) => fetch(url, init)
  let dispatcher: Dispatcher | undefined
  return async (url, init) => {
    // A proxy that is set wrongly is reported here, where undici cannot wrap the error in "fetch failed".
    proxyFor(variables, new URL(url))
    const { default: undici } = await import('undici')
    const timeouts = patient ? { headersTimeout: 0, bodyTimeout: 0 } : {}
    const pool = (origin: string | URL, options: object): Dispatcher =>
      new undici.Pool(origin, { ...options, ...timeouts })
    dispatcher ??= new undici.Agent({
      factory(origin, options) {
        const proxy = proxyFor(variables, new URL(origin))
        return proxy ? new undici.ProxyAgent({ ...proxyAgentOptions(proxy), factory: pool }) : pool(origin, options)
      },
    })
    const send = undici.fetch as unknown as (url: string | URL, init: object) => Promise<Response>
    const answer = await send(url, { ...init, dispatcher })
    // Libraries test for Node's own class, and undici has another.
    return Object.defineProperty(new Response(answer.body, answer), 'url', { value: answer.url })
  }
}
