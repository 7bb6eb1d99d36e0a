import { once } from 'node:events'
import { isIP, type LookupFunction } from 'node:net'
import type { Dispatcher } from 'undici'
import { proxyAgentOptions } from '../../../base/proxy.ts'
import { DshError, messageOf } from '../../../kernel/index.ts'
import type { Resolver } from '../../../seams/web.ts'
import { checkedAddresses } from './address.ts'

export interface Limits {
  allowPrivate: string[]
  maxBytes: number
  timeoutMs: number
}

export interface Page {
  status: number
  contentType: string
  bytes: Buffer
}

/** One GET. It gives the whole body, or the place that it redirects to. */
export async function download(
  url: URL,
  limits: Limits,
  signal: AbortSignal,
  resolve?: Resolver,
  proxy?: URL,
): Promise<Page | { location: string }> {
  const { Agent, ProxyAgent, fetch } = (await import('undici')).default
  const deadline = AbortSignal.timeout(limits.timeoutMs)
  let dispatcher: Dispatcher | undefined
  try {
    const late = once(deadline, 'abort').then(() => [])
    const addresses = await Promise.race([checkedAddresses(url, limits.allowPrivate, resolve), late])
    deadline.throwIfAborted()
    dispatcher = proxy
      ? new ProxyAgent(proxyAgentOptions(proxy))
      : new Agent({ autoSelectFamily: true, connect: { lookup: pinned(addresses) } })
    const { status, headers, body } = await fetch(url, {
      dispatcher,
      redirect: 'manual',
      signal: AbortSignal.any([signal, deadline]),
      headers: { 'user-agent': 'dsh', accept: 'text/markdown, text/html;q=0.9, */*;q=0.8' },
    })
    const location = headers.get('location')
    if (location && [301, 302, 303, 307, 308].includes(status)) return { location }
    return { status, contentType: headers.get('content-type') ?? '', bytes: await whole(body ?? [], url, limits) }
  } catch (error) {
    if (error instanceof DshError) throw error
    if (deadline.aborted)
      throw new DshError('timeout', `${url} took more than ${limits.timeoutMs} ms (web-fetch.config.timeoutMs).`)
    throw new DshError('fetch-failed', `Could not fetch ${url}: ${messageOf((error as Error).cause ?? error)}`)
  } finally {
    await dispatcher?.destroy()
  }
}

/** A second look-up could give an address that was never checked. */
function pinned(addresses: string[]): LookupFunction {
  const found = addresses.map((address) => ({ address, family: isIP(address) }))
  return (_hostname, _options, done) => process.nextTick(done, null, found)
}

async function whole(body: AsyncIterable<Uint8Array> | Uint8Array[], url: URL, { maxBytes }: Limits): Promise<Buffer> {
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const chunk of body) {
    size += chunk.length
    if (size > maxBytes)
      throw new DshError('too-large', `${url} is larger than ${maxBytes} bytes (web-fetch.config.maxBytes).`)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}
