// The only way out of a session's loopback: an HTTP proxy, for CONNECT and for plain requests.
// Each command gets a password of its own in its proxy address, which tells whose connection this is.
import { randomUUID } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import {
  createServer,
  request as httpRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
} from 'node:http'
import type { AddressInfo, Server, Socket } from 'node:net'
import { type Duplex, pipeline } from 'node:stream'
import { codeOf, DshError, messageOf } from '../../../kernel/index.ts'
import type { Environment } from '../../../seams/environment.ts'
import type { Destination, NetworkLink } from '../../../seams/subprocess.ts'
import { credentialsOf, dial, dialUpstream, tunnelThrough, upstreamFor } from './upstream.ts'

interface Client {
  route: NetworkLink['route']
  /** Aborts when the command ends. */
  signal: AbortSignal
}

const statuses: Record<string, number> = { usage: 400, denied: 403, 'proxy-password': 407 }
const challenge = 'Basic realm="dsh"'
const statusOf = (error: unknown): number => statuses[codeOf(error) ?? ''] ?? 502

export class HostProxy {
  readonly #clients = new Map<string, Client>()
  readonly #sockets = new Set<Socket>()
  readonly #variables: Environment['variables']
  readonly #port: number

  constructor(listener: Server, variables: Environment['variables']) {
    this.#variables = variables
    this.#port = (listener.address() as AddressInfo).port
    const server = createServer({ requestTimeout: 0 })
    server.on('request', (request, response) => {
      this.#forward(request, response).catch((error: unknown) => refuse(response, error))
    })
    server.on('connect', (request, socket, head) => {
      this.#tunnel(request, socket, head).catch((error: unknown) => {
        const headers = `Proxy-Authenticate: ${challenge}\r\nConnection: close\r\nContent-Length: 0`
        socket.end(`HTTP/1.1 ${statusOf(error)} Not connected by dsh\r\n${headers}\r\n\r\n`).resume()
      })
    })
    listener.on('error', () => {})
    listener.on('connection', (socket) => {
      socket.allowHalfOpen = true
      this.#sockets.add(socket)
      socket.on('error', () => {}).on('close', () => this.#sockets.delete(socket))
      server.emit('connection', socket)
    })
  }

  /** The proxy's address for one command. `release` ends that command's connections, and its password. */
  admit(route: NetworkLink['route']): { url: string; release(): void } {
    const credentials = `dsh:${randomUUID()}`
    const header = `Basic ${btoa(credentials)}`
    const ended = new AbortController()
    setMaxListeners(0, ended.signal)
    this.#clients.set(header, { route, signal: ended.signal })
    const release = (): void => {
      this.#clients.delete(header)
      ended.abort()
    }
    return { url: `http://${credentials}@127.0.0.1:${this.#port}`, release }
  }

  close(): void {
    for (const socket of this.#sockets) socket.destroy()
  }

  async #open(request: IncomingMessage, destination: Destination): Promise<{ socket: Socket; upstream?: URL }> {
    const client = this.#clients.get(request.headers['proxy-authorization'] ?? '')
    if (!client) throw new DshError('proxy-password', 'Use the whole address in $HTTP_PROXY, with its password.')
    const { route, signal } = client
    const { addresses, isPrivate } = await route(destination, signal)
    signal.throwIfAborted()
    const upstream = isPrivate ? undefined : upstreamFor(this.#variables, destination)
    if (upstream) return { socket: await dialUpstream(upstream, signal), upstream }
    if (addresses.length === 0) throw new Error(`Could not resolve ${destination.hostname}.`)
    return { socket: await dial(addresses, destination.port, signal) }
  }

  async #tunnel(request: IncomingMessage, near: Duplex, head: Buffer): Promise<void> {
    const destination = destinationOf(parse(`http://${request.url}`))
    const { socket, upstream } = await this.#open(request, destination)
    if (upstream) await tunnelThrough(socket, upstream, destination)
    near.write('HTTP/1.1 200 Connection established\r\n\r\n')
    socket.write(head)
    pipeline(near, socket, () => {})
    pipeline(socket, near, () => {})
  }

  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = parse(request.url ?? '')
    const { socket, upstream } = await this.#open(request, destinationOf(url))
    const onward = httpRequest({
      method: request.method,
      path: `${upstream ? url.origin : ''}${url.pathname}${url.search}`,
      headers: { ...endToEnd(request.headers), host: url.host, ...(upstream && credentialsOf(upstream)) },
      createConnection: () => socket,
    })
    response.on('close', () => socket.destroy())
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      request.pipe(onward.on('response', resolve).on('error', reject))
    })
    response.writeHead(reply.statusCode ?? 502, endToEnd(reply.headers))
    pipeline(reply, response, () => {})
  }
}

/** URL gives each name and address one spelling, so `0x7f.1` is judged as 127.0.0.1. */
function parse(address: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined
  if (url?.protocol === 'http:' && /^([\w.-]{1,253}|\[[\da-f:]+\])$/.test(url.hostname)) return url
  throw new DshError('usage', 'This proxy takes CONNECT, or a whole http:// address.')
}

function destinationOf({ hostname, port }: URL): Destination {
  return { hostname: hostname.replace(/\.+$/, ''), port: Number(port || 80) }
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(
    Object.entries(headers).filter(([name]) => !/^(proxy-.*|connection|keep-alive)$/.test(name)),
  )
}

function refuse(response: ServerResponse, error: unknown): void {
  if (response.headersSent) return void response.destroy()
  response.writeHead(statusOf(error), 'Not connected by dsh', {
    'proxy-authenticate': challenge,
    'content-type': 'text/plain',
  })
  response.end(`${messageOf(error)}\n`)
}
