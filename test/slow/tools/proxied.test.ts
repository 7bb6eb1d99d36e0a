import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import { type AddressInfo, connect } from 'node:net'
import { join } from 'node:path'
import { pipeline } from 'node:stream'
import { expect, onTestFinished, test } from 'vitest'
import { answerMcp } from '../../support/mcp-http.ts'
import { installed, type Place, place } from '../../support/place.ts'

async function listen(server: http.Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return (server.address() as AddressInfo).port
}

/** An MCP server, an OpenAPI document and its one operation. */
const service: http.RequestListener = (request, response) => {
  if (request.url === '/mcp') return answerMcp(request, response)
  const document = { openapi: '3.1.0', servers: [{ url: '/' }], paths: { '/pets': { get: {} } } }
  response
    .setHeader('content-type', 'application/json')
    .end(JSON.stringify(request.url === '/pets' ? ['cat'] : document))
}

/** It takes every request to one port, and notes what was asked for. */
async function proxyTo(port: number) {
  const asked = new Set<string>()
  const server = http.createServer((request, response) => {
    const { method, headers, url = '' } = request
    asked.add(url)
    const onward = http.request({ host: '127.0.0.1', port, method, headers, path: new URL(url).pathname }, (reply) =>
      pipeline(reply, response.writeHead(Number(reply.statusCode), reply.headers), () => {}),
    )
    pipeline(request, onward, () => {})
  })
  server.on('connect', ({ url }, near) => {
    asked.add(`CONNECT ${url}`)
    near.write('HTTP/1.1 200 OK\r\n\r\n')
    pipeline(near, connect(port, '127.0.0.1'), near, () => {})
  })
  return { asked, url: `http://127.0.0.1:${await listen(server)}` }
}

async function callBoth(here: Place, origin: string, env: Record<string, string>) {
  here.write('../home/mcp.json', JSON.stringify({ mcpServers: { s: { url: `${origin}/mcp` } } }))
  const args = ['run', '-', '--mode', 'full-access', '--openapi', `shop=${origin}/api.json`]
  const input = 'return [await tools.s.big({ size: 1 }), await tools.shop.get_pets({})]'
  expect(await here.json(args, { input, env: { NO_PROXY: '', ...env } })).toMatchObject({ value: [['é'], ['cat']] })
}

test('MCP and OpenAPI go through HTTP_PROXY', async () => {
  const port = await listen(http.createServer(service))
  const proxy = await proxyTo(port)
  const origin = `http://127.0.0.1:${port}`
  await callBoth(place(), origin, { HTTP_PROXY: proxy.url })
  expect([...proxy.asked].sort()).toEqual([`${origin}/api.json`, `${origin}/mcp`, `${origin}/pets`])
})

test.skipIf(!installed('openssl'))('https goes through a tunnel, and NODE_EXTRA_CA_CERTS is believed', async () => {
  const here = place()
  const request =
    'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem'
  execFileSync('openssl', request.split(' '), { cwd: here.cwd, stdio: 'ignore' })
  const port = await listen(
    https.createServer({ key: String(here.read('key.pem')), cert: String(here.read('cert.pem')) }, service),
  )
  const proxy = await proxyTo(port)
  await callBoth(here, `https://127.0.0.1:${port}`, {
    HTTPS_PROXY: proxy.url,
    NODE_EXTRA_CA_CERTS: join(here.cwd, 'cert.pem'),
  })
  expect([...proxy.asked]).toEqual([`CONNECT 127.0.0.1:${port}`])
})
