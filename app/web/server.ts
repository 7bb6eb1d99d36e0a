import { createHash, randomBytes, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { distFile } from '../../base/dist.ts'
import { codeOf, DshError, messageOf } from '../../kernel/index.ts'
import type { Backend } from './backend.ts'
import { apiRoutes } from './routes.ts'

const maxBodyMb = 64
const page = `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>dsh</title><link rel="icon" href="data:,"><link rel="stylesheet" href="/web.css">
<div id="app"></div><script src="/web.js"></script></html>
`
const headers = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest()

/** Serves the UI on loopback. The address that it gives carries the token. */
export async function serveWeb(backend: Backend, port: number): Promise<{ url: string; close(): void }> {
  const token = randomBytes(24).toString('hex')
  const hosts: string[] = []
  const server = createServer(getRequestListener(appOf(backend, token, hosts).fetch, { overrideGlobalObjects: false }))
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error: unknown) => {
    const why = codeOf(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error)
    throw new DshError('usage', `Cannot listen on port ${port}: ${why}. Choose another with --port.`)
  })
  const bound = (server.address() as AddressInfo).port
  hosts.push(...['127.0.0.1', 'localhost'].map((name) => new URL(`http://${name}:${bound}`).host))
  return { url: `http://127.0.0.1:${bound}/?token=${token}`, close: () => server.close().closeAllConnections() }
}

function appOf(backend: Backend, token: string, hosts: string[]): Hono {
  const app = new Hono()
  app.use(async (c, next) => {
    for (const [name, value] of Object.entries(headers)) c.header(name, value)
    // Another site's page can reach loopback, directly or under a name of its own that points here.
    const host = c.req.header('host') ?? ''
    const origin = c.req.header('origin')
    if (!hosts.includes(host) || (origin !== undefined && origin !== `http://${host}`))
      return c.json({ error: 'This Host or Origin is not allowed.' }, 403)
    return next()
  })
  app.use('/api/*', async (c, next) => {
    const given = c.req.header('authorization')?.replace(/^Bearer /, '') ?? c.req.query('token') ?? ''
    if (timingSafeEqual(digest(given), digest(token))) return next()
    return c.json(
      { error: 'The token is missing or wrong. Open the address that dsh web printed.', code: 'token' },
      401,
    )
  })
  app.use(
    '/api/*',
    bodyLimit({
      maxSize: maxBodyMb * 2 ** 20,
      onError: (c) => c.json({ error: `A request can have at most ${maxBodyMb} MB.` }, 413),
    }),
  )
  app.get('/', (c) => c.html(page))
  for (const [name, type] of Object.entries({ 'web.js': 'text/javascript', 'web.css': 'text/css' })) {
    app.get(`/${name}`, (c) =>
      c.body(readFileSync(distFile(name), 'utf8'), 200, { 'content-type': `${type}; charset=utf-8` }),
    )
  }
  app.route('/', apiRoutes(backend))
  app.notFound((c) => c.json({ error: 'There is no such route.' }, 404))
  return app.onError((error, c) => {
    const code = codeOf(error)
    const status = code === 'session-unknown' ? 404 : error instanceof DshError ? 400 : 500
    return c.json({ error: backend.harness.service('secrets').mask(error.message), code }, status)
  })
}
