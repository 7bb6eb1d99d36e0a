import { isIP } from 'node:net'
import { DshError } from '../../../kernel/index.ts'
import type { Resolver } from '../../../seams/web.ts'

/** A pattern is a host, with or without a port, or `*.domain`. */
export function matchesHost(patterns: string[], { hostname, port, protocol }: URL): boolean {
  const names = [hostname, `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`]
  return patterns.some((pattern) =>
    names.some((name) => (pattern.startsWith('*.') ? name.endsWith(pattern.slice(1)) : name === pattern)),
  )
}

/** The address, if the URL has one in place of a name. */
export function literalAddress({ hostname }: URL): string | undefined {
  const bare = hostname.replace(/^\[|\]$/g, '')
  return isIP(bare) ? bare : undefined
}

/** The range of an address that is not public, unless `allowed` lists the address or a block around it. */
export async function privateRange(address: string, allowed: string[] = []): Promise<string | undefined> {
  const { default: ipaddr } = await import('ipaddr.js')
  const parsed = ipaddr.process(address)
  const covers = (entry: string): boolean => {
    if (isIP(entry)) return ipaddr.process(entry).toString() === parsed.toString()
    const block = ipaddr.isValidCIDR(entry) ? ipaddr.parseCIDR(entry) : undefined
    return block?.[0].kind() === parsed.kind() && parsed.match(block)
  }
  if (allowed.some(covers)) return undefined
  if (parsed.range() !== 'unicast') return parsed.range()
  // The library calls unassigned IPv6 space unicast too.
  return parsed.kind() === 'ipv6' && !parsed.match(ipaddr.parseCIDR('2000::/3')) ? 'reserved' : undefined
}

/** Why `url` may not be fetched from this address, if it may not. */
export async function refusal(url: URL, address: string, allowPrivate: string[]): Promise<string | undefined> {
  const range = matchesHost(allowPrivate, url) ? undefined : await privateRange(address, allowPrivate)
  const fix = `The user can allow it by adding "${url.host}" to web-fetch.config.allowPrivate.`
  return range && `${url.host} is at a private address: ${address} (${range}). ${fix}`
}

/** The addresses to connect to. One that is refused refuses them all. */
export async function checkedAddresses(url: URL, allowPrivate: string[], resolve = systemResolver): Promise<string[]> {
  const literal = literalAddress(url)
  const addresses = literal ? [literal] : await resolve(url.hostname)
  if (addresses.length === 0) throw new DshError('fetch-failed', `${url.hostname} has no address. Check the URL.`)
  for (const address of addresses) {
    const reason = await refusal(url, address, allowPrivate)
    if (reason) throw new DshError('private-address', reason)
  }
  return addresses
}

export const systemResolver: Resolver = async (hostname) => {
  const { lookup } = await import('node:dns/promises')
  return (await lookup(hostname, { all: true })).map(({ address }) => address)
}
