import { readAtMost } from '../../base/bounded.ts'
import type { Fetch } from '../../base/proxy.ts'
import { DshError, messageOf } from '../../kernel/index.ts'

export interface Outgoing {
  method: string
  headers: Headers
  body?: Buffer
  signal: AbortSignal
}

export const maxBodyMb = 64
const maxRedirects = 5
const redirects = [301, 302, 303, 307, 308]

/** Follows redirects within the origin. One that leads elsewhere is given back as the response. */
export async function fetchInOrigin(fetch: Fetch, url: URL, request: Outgoing, hops = 0): Promise<Response> {
  const response = await fetch(url.href, { ...request, headers: [...request.headers], redirect: 'manual' })
  const location = response.headers.get('location')
  if (!location || !redirects.includes(response.status) || hops === maxRedirects) return response
  const next = URL.canParse(location, url.href) ? new URL(location, url) : undefined
  if (next?.origin !== url.origin) return response
  // The operation has moved and did not run, and a GET in its place would pass for success.
  if (response.status === 301 && request.method === 'POST') return response
  await response.body?.cancel()
  const becomesGet = response.status === 303 || (response.status < 303 && request.method === 'POST')
  return fetchInOrigin(fetch, next, becomesGet ? { ...request, method: 'GET', body: undefined } : request, hops + 1)
}

export async function bodyOf(response: Response): Promise<Buffer> {
  const { bytes, whole } = await readAtMost(response.body, maxBodyMb * 2 ** 20)
  if (whole) return bytes
  throw new DshError('openapi-too-large', `The server answered ${response.status} with more than ${maxBodyMb} MB.`)
}

/** `fetch` says only "fetch failed", and keeps the reason in the cause. */
export function reasonOf(error: unknown): string {
  return (error instanceof Error && error.cause ? messageOf(error.cause) : '') || messageOf(error)
}
