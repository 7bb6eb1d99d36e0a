import { createHash, randomUUID } from 'node:crypto'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { json, text } from 'node:stream/consumers'
import { answer } from '../tools/mcp-fixture.mjs'
import { serve } from './chat-server.ts'

const reply = (response: ServerResponse, status: number, body: object) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))

/** The fixture server over streamable HTTP. */
export async function answerMcp(request: IncomingMessage, response: ServerResponse) {
  if (request.method !== 'POST') return response.writeHead(405).end()
  const message = await answer(await json(request))
  return message ? reply(response, 200, message) : response.writeHead(202).end()
}

/** The fixture server behind a scripted authorisation server, which checks PKCE and takes each refresh token once. */
export async function guardedMcp() {
  const state = {
    access: '',
    refresh: '',
    challenge: '',
    refuses: false,
    grants: [] as unknown[],
    issued: [] as string[],
  }

  function authorize(query: URLSearchParams, response: ServerResponse) {
    state.challenge = String(query.get('code_challenge'))
    const outcome = state.refuses ? 'error=access_denied' : 'code=granted'
    response.writeHead(302, { location: `${query.get('redirect_uri')}?${outcome}&state=${query.get('state')}` }).end()
  }

  function issue(form: URLSearchParams, response: ServerResponse) {
    const proof = createHash('sha256')
      .update(String(form.get('code_verifier')))
      .digest('base64url')
    const isValid = form.get('code') ? proof === state.challenge : form.get('refresh_token') === state.refresh
    state.grants.push(form.get('grant_type'))
    if (!isValid) return reply(response, 400, { error: 'invalid_grant' })
    state.access = `access-${randomUUID()}`
    state.refresh = `refresh-${randomUUID()}`
    state.issued.push(state.access, state.refresh)
    return reply(response, 200, { token_type: 'Bearer', access_token: state.access, refresh_token: state.refresh })
  }

  const issuer = await serve(async (request, response) => {
    const { pathname, searchParams } = new URL(String(request.url), issuer)
    if (pathname === '/authorize') return authorize(searchParams, response)
    if (pathname === '/token') return issue(new URLSearchParams(await text(request)), response)
    if (pathname === '/register')
      return reply(response, 201, { ...((await json(request)) as object), client_id: 'made' })
    return reply(response, 200, {
      issuer,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      registration_endpoint: `${issuer}/register`,
      response_types_supported: ['code'],
      code_challenge_methods_supported: ['S256'],
    })
  })
  const origin = await serve((request, response) => {
    if (request.url === '/about')
      return reply(response, 200, { resource: `${origin}/mcp`, authorization_servers: [issuer] })
    if (request.headers.authorization === `Bearer ${state.access}`) return answerMcp(request, response)
    return response.writeHead(401, { 'www-authenticate': `Bearer resource_metadata="${origin}/about"` }).end()
  })
  return { url: `${origin}/mcp`, state }
}
