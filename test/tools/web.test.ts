import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { expect, onTestFinished, test, vi } from 'vitest'
import { definePlugin } from '../../kernel/index.ts'
import type { Answer } from '../../seams/events.ts'
import { matchesHost, privateRange } from '../../tools/builtin/web/address.ts'
import { serve } from '../support/chat-server.ts'
import type { Options } from '../support/harness.ts'
import { place } from '../support/place.ts'
import { guarded } from '../support/policy.ts'

const configured = (row: string, config: object) =>
  place({ '../home/config.yaml': JSON.stringify({ [row]: { config } }) })

/** A loopback site, and a harness in which every name resolves to it. */
async function site(config: object, options: Options & { answers?: Answer[] }) {
  const [hits, lookups]: [string[], string[]] = [[], []]
  const base = await serve(({ url = '', headers }, response) => {
    hits.push(`${headers.host?.split(':')[0]}${url}`)
    const send = (type: string, body: string | Buffer, more = {}) =>
      response.writeHead(200, { 'content-type': type, ...more }).end(body)
    if (url.startsWith('/to/')) response.writeHead(302, { location: decodeURIComponent(url.slice(4)) }).end()
    else if (url === '/loop') response.writeHead(302, { location: '/loop' }).end()
    else if (url === '/page') send('text/html', '<script>x()</script><h1>Hi</h1><p><a href="b">B</a></p>')
    else if (url === '/latin') send('text/plain; charset=iso-8859-1', Buffer.from('café', 'latin1'))
    else if (url === '/big') send('text/plain', gzipSync('x'.repeat(5000)), { 'content-encoding': 'gzip' })
    else if (url === '/image') send('image/png', 'png')
    else if (url === '/slow') response.write('part')
    else response.writeHead(404).end('none')
  })
  const resolve = async (name: string) => (lookups.push(name) ? ['127.0.0.1'] : [])
  const resolver = definePlugin({ name: 'resolver', apply: (ctx) => void ctx.provide('resolver', resolve) })
  const here = configured('web-fetch', config)
  const dsh = await guarded(here, { ...options, plugins: [resolver] })
  const at = (host: string, path = '/page') => `${base.replace('127.0.0.1', host)}${path}`
  const via = (host: string, to: string) => at(host, `/to/${encodeURIComponent(to)}`)
  const get = (url: string) => dsh.value('web_fetch', { url })
  return {
    ...dsh,
    here,
    hits,
    lookups,
    at,
    via,
    get,
    again: () => guarded(here, { session: dsh.id, plugins: [resolver] }),
  }
}

test('only public addresses count as public', async () => {
  const closed = `127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 255.255.255.255
    :: ::1 fe80::1 fd00::1 ::ffff:10.0.0.1 ::a00:1 64:ff9b::a00:1 2002:a00:1::`
  for (const address of closed.split(/\s+/)) expect(await privateRange(address), address).toBeDefined()
  for (const address of ['8.8.8.8', '172.32.0.1', '2606:4700::1']) expect(await privateRange(address)).toBeUndefined()
  expect(await privateRange('10.1.2.3', ['fd00::/8', '10.1.0.0/16'])).toBeUndefined()
  expect(await privateRange('10.2.2.3', ['10.1.0.0/16', '10.2.2.4'])).toBe('private')
  const matches = (host: string) => matchesHost(['*.a.test', 'b.test:443'], new URL(`https://${host}`))
  expect(['x.a.test', 'xa.test', 'b.test', 'b.test:8'].map(matches)).toEqual([true, false, true, false])
})

test('web_fetch gives a whole page or an error, and refuses private addresses even in full-access', async () => {
  const { get, at, via, hits, lookups } = await site(
    { allowPrivate: ['a.test'], maxBytes: 999 },
    { mode: 'full-access' },
  )
  const content = `# Hi\n\n[B](${at('a.test', '/b')})`
  expect(await get(at('a.test'))).toEqual({ url: at('a.test'), status: 200, content })
  expect(lookups).toEqual(['a.test'])
  expect(await get(via('a.test', '/latin'))).toMatchObject({ url: at('a.test', '/latin'), content: 'café' })
  expect(await get(at('a.test', '/gone'))).toMatchObject({ status: 404, content: 'none' })
  await expect(get(at('a.test', '/big'))).rejects.toThrow('larger than 999 bytes')
  await expect(get(at('a.test', '/image'))).rejects.toThrow('only text')
  await expect(get(at('a.test', '/loop'))).rejects.toThrow('more than 10 times')
  for (const url of ['data:,x', 'nonsense', via('a.test', 'data:,x')])
    await expect(get(url)).rejects.toThrow('http or https')
  for (const url of [at('b.test'), at('127.0.0.1'), at('2130706433')])
    for (const way of [url, via('a.test', url)]) await expect(get(way)).rejects.toThrow('private address')
  expect(hits.filter((hit) => !hit.startsWith('a.test/'))).toEqual([])
})

test('a page that never ends is a timeout', async () => {
  const { get, at } = await site({ hosts: ['a.test'], allowPrivate: ['a.test'], timeoutMs: 50 }, {})
  await expect(get(at('a.test', '/slow'))).rejects.toThrow('more than 50 ms')
})

test('each new host is asked for once in a session, behind a redirect too', async () => {
  const answers: Answer[] = [{ kind: 'once' }, { kind: 'always' }, { kind: 'no', reason: 'not that' }, { kind: 'once' }]
  const dsh = await site({ hosts: ['known.test'], allowPrivate: ['127.0.0.0/8'] }, { answers })
  const { get, at, via, questions, lookups } = dsh
  await get(at('known.test'))
  const calls = dsh.harness.service('tools').dispatcher(dsh.agent)
  const request = { name: 'web_fetch', args: { url: at('a.test') }, signal: new AbortController().signal }
  expect(await Promise.all([1, 2, 3].map(async () => (await calls.call(request)).status))).toEqual(['ok', 'ok', 'ok'])
  expect(questions).toHaveLength(1)
  await expect(get(via('b.test', at('c.test')))).rejects.toThrow('not that')
  expect(lookups).not.toContain('c.test')
  await get(via('b.test', at('d.test')))
  await get(at('d.test'))
  expect(questions).toHaveLength(4)
  await dsh.close()
  const resumed = await dsh.again()
  const verdict = (host: string) => resumed.verdict('web_fetch', { url: at(host) })
  expect([await verdict('a.test'), await verdict('d.test'), await verdict('c.test')]).toEqual(['allow', 'allow', 'ask'])
})

test('web_search is offered only with an engine, and both engines give one shape', async () => {
  const url = await serve(({ url = '', headers }, response) => {
    const { pathname, searchParams } = new URL(url, 'http://search.test')
    const hit = { title: searchParams.get('q'), url: 'https://a.test/' }
    if (hit.title === 'refuse') response.writeHead(403).end()
    else if (pathname === '/search') response.end(JSON.stringify({ results: [{ ...hit, content: 'text' }, hit] }))
    else if (headers['x-subscription-token'] !== 'made-up-brave-key') response.writeHead(401).end()
    else response.end(JSON.stringify({ web: { results: [{ ...hit, description: 'text' }] } }))
  })
  await expect((await guarded(place())).value('web_search', { query: 'x' })).rejects.toThrow('web_search')
  for (const engine of ['searxng', 'brave']) {
    const here = configured('search-engines', { engine, url })
    writeFileSync(join(here.home, 'credentials.env'), 'BRAVE_API_KEY=made-up-brave-key', { mode: 0o600 })
    const { value } = await guarded(here)
    const results = [{ title: 'a & é', url: 'https://a.test/', snippet: 'text' }]
    expect(await value('web_search', { query: 'a & é', count: 1 })).toEqual({ results })
    await expect(value('web_search', { query: 'refuse' })).rejects.toThrow('answered 403')
  }
})

test('a proxy is used only when configured, and a private address is refused all the same', async () => {
  const proxied: unknown[] = []
  vi.stubEnv(
    'HTTP_PROXY',
    await serve(({ url }, response) => response.setHeader('content-type', 'text/plain').end(String(proxied.push(url)))),
  )
  onTestFinished(() => void vi.unstubAllEnvs())
  const direct = await site({ allowPrivate: ['a.test'] }, { mode: 'full-access' })
  await direct.get(direct.at('a.test'))
  const { get, at, hits } = await site({ allowPrivate: ['a.test'], proxy: true }, { mode: 'full-access' })
  await get(at('a.test'))
  await expect(get(at('b.test'))).rejects.toThrow('private address')
  expect([direct.hits, hits, proxied]).toEqual([['a.test/page'], [], [at('a.test')]])
})
