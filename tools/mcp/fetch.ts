import { limitBytes } from '../../base/bounded.ts'
import { type Fetch, proxyFetch } from '../../base/proxy.ts'
import type { Reader } from './config.ts'

const timeoutMs = 30_000
const maxBytes = 2 ** 20

/** The requests of a sign-in are small and quick, and carry none of the headers of the server's entry. */
export function fetchForOAuth({ environment }: Reader): Fetch {
  const fetch = proxyFetch(environment.variables)
  return (url, init) => fetchBounded(fetch, url, init)
}

async function fetchBounded(fetch: Fetch, url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, { ...init, signal: AbortSignal.timeout(timeoutMs) })
  const limit = limitBytes(maxBytes, () => new Error('The authorisation server sent more than 1 MB.'))
  return response.body ? new Response(response.body.pipeThrough(limit), response) : response
}
