import { once } from 'node:events'
import { request as httpRequest, type OutgoingHttpHeaders } from 'node:http'
import { connect, isIP, type LookupFunction, type Socket } from 'node:net'
import { proxyAuthorization, proxyFor, withoutBrackets } from '../../../base/proxy.ts'
import type { Environment } from '../../../seams/environment.ts'
import type { Destination } from '../../../seams/subprocess.ts'

/** The user's own proxy for this destination, if they have one. */
export function upstreamFor(variables: Environment['variables'], { hostname, port }: Destination): URL | undefined {
  // A tunnel does not say what it carries, so every port but 80 counts as https.
  return proxyFor(variables, new URL(`${port === 80 ? 'http' : 'https'}://${hostname}:${port}`))
}

/** Connects to one of these addresses. The name is not looked up again. */
export async function dial(addresses: string[], port: number, signal: AbortSignal): Promise<Socket> {
  const found = addresses.map((address) => ({ address, family: isIP(address) }))
  const lookup: LookupFunction = (_name, _options, done) => process.nextTick(done, null, found)
  const socket = connect({ host: 'checked.invalid', port, lookup, autoSelectFamily: true, allowHalfOpen: true, signal })
  await once(
    socket.on('error', () => {}),
    'connect',
  )
  return socket
}

export async function dialUpstream(upstream: URL, signal: AbortSignal): Promise<Socket> {
  const host = withoutBrackets(upstream.hostname)
  const secure = upstream.protocol === 'https:'
  const port = Number(upstream.port || (secure ? 443 : 80))
  const socket = secure
    ? (await import('node:tls')).connect({ host, port, servername: isIP(host) ? undefined : host })
    : connect({ host, port })
  signal.addEventListener('abort', () => socket.destroy())
  await once(
    socket.on('error', () => {}),
    secure ? 'secureConnect' : 'connect',
    { signal },
  )
  return socket
}

export function credentialsOf(proxy: URL): OutgoingHttpHeaders {
  const authorization = proxyAuthorization(proxy)
  return authorization ? { 'proxy-authorization': authorization } : {}
}

/** Asks the upstream proxy at the other end of `socket` for a tunnel. */
export async function tunnelThrough(socket: Socket, upstream: URL, { hostname, port }: Destination): Promise<void> {
  const path = `${hostname}:${port}`
  const headers = { host: path, ...credentialsOf(upstream) }
  const request = httpRequest({ method: 'CONNECT', path, headers, createConnection: () => socket }).end()
  const [{ statusCode }, , head] = await once(request, 'connect')
  if (statusCode === 200) return socket.unshift(head)
  socket.destroy()
  throw new Error(`the user's proxy answered ${statusCode}`)
}
