import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test, vi } from 'vitest'
import { proxyFetch, proxyFor } from '../../base/proxy.ts'
import { withProviders } from '../support/providers.ts'

async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return { server, host: `127.0.0.1:${(server.address() as { port: number }).port}` }
}

test.each([
  [{}, 'https://a.test', undefined],
  [{ HTTPS_PROXY: 'p:1' }, 'https://a.test', 'p:1'],
  [{ HTTPS_PROXY: 'p:1' }, 'http://a.test', undefined],
  [{ HTTP_PROXY: 'p:1', http_proxy: 'http://q:2' }, 'https://a.test', 'q:2'],
  [{ HTTP_PROXY: 'p:1' }, 'http://127.0.0.2:8', undefined],
  [{ HTTP_PROXY: 'p:1' }, 'http://[::1]:8', undefined],
  [{ HTTP_PROXY: 'p:1' }, 'http://localhost', undefined],
  [{ HTTP_PROXY: 'p:1', NO_PROXY: '' }, 'http://localhost', 'p:1'],
  [{ HTTP_PROXY: 'p:1', no_proxy: '' }, 'http://localhost', 'p:1'],
  [{ HTTP_PROXY: 'p:1', no_proxy: 'b.test, A.test' }, 'http://x.a.test', undefined],
  [{ HTTP_PROXY: 'p:1', NO_PROXY: '.a.test' }, 'http://xa.test', 'p:1'],
  [{ HTTP_PROXY: 'p:1', NO_PROXY: 'a.test:443' }, 'https://a.test', undefined],
  [{ HTTP_PROXY: 'p:1', NO_PROXY: 'a.test:443' }, 'http://a.test', 'p:1'],
  [{ HTTP_PROXY: 'p:1', NO_PROXY: '10.0.0.0/8' }, 'http://10.1.2.3', undefined],
  [{ HTTP_PROXY: 'p:1', NO_PROXY: '*' }, 'http://a.test', undefined],
])('with %j, %s goes through %s', (variables, url, proxy) => {
  expect(proxyFor(variables, new URL(url))?.host).toBe(proxy)
})

test('a proxy of another kind is named without its password', () => {
  expect(() => proxyFor({ HTTPS_PROXY: 'socks5://me:secret@p' }, new URL('https://a.test'))).toThrow(
    /^HTTPS_PROXY must be an http(?!.*secret)/,
  )
})

test('https asks for a tunnel, and a refusal ends the request at once', async () => {
  const proxy = await listen(() => {})
  const asked: unknown[] = []
  proxy.server.on('connect', ({ url }, socket) => {
    asked.push(url)
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n')
  })
  vi.stubEnv('HTTPS_PROXY', proxy.host)
  const { send } = await withProviders('compat/local', { baseUrl: 'https://a.test/v1' })
  await expect(send()).rejects.toMatchObject({ code: 'model-refused', message: expect.stringContaining('403') })
  expect(asked).toEqual(['a.test:443'])
})

test('each hop of a redirect takes its own route, and only the proxy gets its password', async () => {
  const direct = await listen(({ headers }, response) => response.end(`direct ${headers['proxy-authorization']}`))
  const seen: unknown[] = []
  const proxy = await listen(({ url, headers }, response) => {
    seen.push(url, headers['proxy-authorization'])
    response.writeHead(302, { location: `http://${direct.host}/` }).end()
  })
  const response = await proxyFetch({ HTTP_PROXY: `http://me:p%40ss@${proxy.host}` })('http://a.test/x')
  expect(response).toBeInstanceOf(Response)
  expect(await response.text()).toBe('direct undefined')
  expect(seen).toEqual(['http://a.test/x', `Basic ${btoa('me:p@ss')}`])
})

test.each([
  ['token', 'token:'],
  ['me:100%', 'me:100%'],
])('a proxy gets the sign-in %s', async (written, sent) => {
  const proxy = await listen(({ headers }, response) => response.end(headers['proxy-authorization']))
  const response = await proxyFetch({ HTTP_PROXY: `http://${written}@${proxy.host}` })('http://a.test/x')
  expect(await response.text()).toBe(`Basic ${btoa(sent)}`)
})
