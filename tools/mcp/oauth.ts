// The SDK speaks OAuth: discovery, registration, PKCE and refresh. This file sends what it obtained with each request.
import { rmSync } from 'node:fs'
import {
  auth,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientProvider,
} from '@modelcontextprotocol/client'
import type { Reader } from './config.ts'
import { fetchForOAuth } from './fetch.ts'
import { type Grant, grantFile, readGrant, writeGrant } from './grants.ts'

/** An SDK provider that works on `grant` in memory. Its caller decides whether the outcome is worth keeping. */
export function providerFor(grant: Grant, visit?: { state: string; open(url: URL): void }): OAuthClientProvider {
  let verifier = ''
  return {
    redirectUrl: grant.redirectUrl,
    clientMetadata: {
      client_name: 'dsh',
      redirect_uris: [grant.redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    // The SDK's warnings would go to the console, across the interface.
    sdkLogger: { warn() {} },
    state: () => visit?.state ?? '',
    clientInformation: () => grant.client,
    saveClientInformation: (client) => void Object.assign(grant, { client }),
    tokens: () => grant.tokens,
    saveTokens: (tokens) => void Object.assign(grant, { tokens }),
    discoveryState: () => grant.discovery,
    saveDiscoveryState: (discovery) => void Object.assign(grant, { discovery }),
    codeVerifier: () => verifier,
    saveCodeVerifier(value) {
      verifier = value
    },
    redirectToAuthorization: (url) => visit?.open(url),
  }
}

/** The refreshes under way, by file. A refresh token may be good for one use, so all sessions share each refresh. */
const refreshes = new Map<string, Promise<void>>()

/** The user's sign-in to one server. */
export class SignIn {
  readonly #url: string
  readonly #file: string
  readonly #reader: Reader

  constructor(url: string, reader: Reader) {
    this.#url = url
    this.#reader = reader
    this.#file = grantFile(url, reader)
  }

  save(grant: Grant): void {
    writeGrant(this.#file, grant, this.#reader)
  }

  forget(): void {
    rmSync(this.#file, { force: true })
  }

  /** Sends a request with the stored token, if there is one. If that is refused, it is refreshed once. */
  async send(fetch: FetchLike, address: string | URL, init?: RequestInit): Promise<Response> {
    const isOwn = new URL(address).origin === new URL(this.#url).origin
    const token = isOwn && !new Headers(init?.headers).has('authorization') ? this.#token() : undefined
    if (token === undefined) return fetch(address, init)
    const response = await fetch(address, withToken(init, token))
    if (response.status !== 401) return response
    // Another call or another process may have refreshed it in the meantime.
    if (this.#token() === token) await this.#refreshOnce(response)
    const fresh = this.#token()
    if (fresh === undefined || fresh === token) return response
    await response.body?.cancel()
    return fetch(address, withToken(init, fresh))
  }

  #refreshOnce(refusal: Response): Promise<void> {
    const refresh = refreshes.get(this.#file) ?? this.#refresh(refusal).finally(() => refreshes.delete(this.#file))
    refreshes.set(this.#file, refresh)
    return refresh
  }

  async #refresh(refusal: Response): Promise<void> {
    const grant = readGrant(this.#file, this.#reader)
    if (!grant?.tokens?.refresh_token) return
    const { resourceMetadataUrl } = extractWWWAuthenticateParams(refusal)
    const options = { serverUrl: this.#url, resourceMetadataUrl, fetchFn: fetchForOAuth(this.#reader) }
    // After a failure the server's refusal stands, and its message says how to sign in again.
    const result = await auth(providerFor(grant), options).catch(() => undefined)
    if (result === 'AUTHORIZED') this.save(grant)
  }

  #token(): string | undefined {
    return readGrant(this.#file, this.#reader)?.tokens?.access_token
  }
}

function withToken(init: RequestInit | undefined, token: string): RequestInit {
  const headers = new Headers(init?.headers)
  headers.set('authorization', `Bearer ${token}`)
  return { ...init, headers }
}
