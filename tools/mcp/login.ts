// Signs the user in to a server: the browser visits the authorisation server, which sends it back to a loopback port.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { auth, extractWWWAuthenticateParams } from '@modelcontextprotocol/client'
import { brief } from '../../base/text.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { LoginPrompts } from '../../seams/mcp.ts'
import type { Reader, ServerConfig } from './config.ts'
import { fetchForOAuth } from './fetch.ts'
import type { Grant } from './grants.ts'
import { providerFor, SignIn } from './oauth.ts'

const patienceMs = 600_000

export async function signIn(url: string, config: ServerConfig, reader: Reader, prompts: LoginPrompts): Promise<void> {
  const { clientId, clientSecret, scopes, callbackPort } = config.oauth
  const listener = createServer().listen(callbackPort ?? 0, '127.0.0.1')
  try {
    await once(listener, 'listening')
    // A client that was registered with a fixed port names localhost, as Claude Code does.
    const host = callbackPort ? 'localhost' : '127.0.0.1'
    const grant: Grant = {
      redirectUrl: `http://${host}:${(listener.address() as AddressInfo).port}/callback`,
      client: clientId ? { client_id: clientId, client_secret: clientSecret } : undefined,
    }
    const state = randomUUID()
    const callback = nextCallback(listener, state)
    const provider = providerFor(grant, { state, open: (address) => prompts.open(webAddress(address)) })
    const { resourceMetadataUrl, scope } = await challengeOf(url, config, reader)
    const options = { serverUrl: url, resourceMetadataUrl, scope: scopes ?? scope, fetchFn: fetchForOAuth(reader) }
    await auth(provider, options)
    const answer = await Promise.race([callback, givingUp(prompts.signal)])
    const authorizationCode = answer.get('code')
    if (!authorizationCode) throw new Error(`It was refused: ${answer.get('error_description') ?? answer.get('error')}`)
    await auth(provider, { ...options, authorizationCode, iss: answer.get('iss') ?? undefined })
    new SignIn(url, reader).save(grant)
  } catch (error) {
    prompts.signal.throwIfAborted()
    const advice = /registration/i.test(messageOf(error)) ? ' Put a registered oauth.clientId in its entry.' : ''
    throw new DshError('mcp-login', `The sign-in failed. ${brief(messageOf(error), 500)}${advice}`)
  } finally {
    listener.close().closeAllConnections()
  }
}

/** A server's refusal says where its authorisation server is described, and which scopes to ask for. */
async function challengeOf(
  url: string,
  config: ServerConfig,
  reader: Reader,
): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  const headers = {
    ...config.headers,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
  }
  const ping = { method: 'POST', body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }) }
  const response = await fetchForOAuth(reader)(url, { headers, redirect: 'manual', ...(config.type !== 'sse' && ping) })
  await response.body?.cancel()
  return extractWWWAuthenticateParams(response)
}

/** The system would open any scheme, with whatever program claims it. */
function webAddress(address: URL): string {
  if (/^https?:$/.test(address.protocol)) return address.href
  throw new Error(`Its sign-in page is not a web address: ${address.href}`)
}

/** Any page can send the browser to this port, so only a request with the right `state` counts. */
function nextCallback(listener: Server, state: string): Promise<URLSearchParams> {
  return new Promise((resolve) => {
    listener.on('request', (request, response) => {
      const answer = new URLSearchParams(request.url?.replace(/^[^?]*/, ''))
      response.setHeader('content-type', 'text/plain; charset=utf-8')
      if (answer.get('state') !== state) response.writeHead(400).end('This is not the sign-in that dsh waits for.')
      else response.end('You can close this page and return to dsh.', () => resolve(answer))
    })
  })
}

function givingUp(signal: AbortSignal): Promise<never> {
  return new Promise((_, reject) => {
    const giveUp = (): void => reject(new Error('The browser did not come back within ten minutes.'))
    setTimeout(giveUp, signal.aborted ? 0 : patienceMs).unref()
    signal.addEventListener('abort', giveUp)
  })
}
