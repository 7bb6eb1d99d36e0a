import { request } from 'node:http'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Backend } from '../../../app/web/backend.ts'
import { serveWeb } from '../../../app/web/server.ts'
import { chatServer } from '../../support/chat-server.ts'
import { place } from '../../support/place.ts'

async function served(script = []) {
  const here = place({ '.env': 'A=1' })
  const model = await chatServer(script)
  vi.stubEnv('DEEPSEEK_API_KEY', model.env.DEEPSEEK_API_KEY)
  const backend = await Backend.start({ cwd: here.cwd, home: here.home, baseUrl: model.url, trust: true })
  const server = await serveWeb(backend, 0)
  onTestFinished(() => Promise.resolve(server.close()).then(() => backend.pool.close()))
  const url = new URL(server.url)
  const call = (path: string, body?: object) =>
    fetch(new URL(path, url), {
      method: body ? 'POST' : 'GET',
      body: JSON.stringify(body),
      headers: { authorization: `Bearer ${url.searchParams.get('token')}` },
    })

  /** The latest of each kind of update, and all events. */
  function follow(query: string) {
    const seen = { events: [], status: undefined, workspace: undefined }
    const read = async () => {
      let text = ''
      for await (const chunk of (await call(`/api/stream?${query}`)).body.pipeThrough(new TextDecoderStream())) {
        const blocks = (text + chunk).split('\n\n')
        text = blocks.pop()
        for (const { events = [], ...rest } of blocks
          .filter((block) => block.startsWith('data'))
          .map((block) => JSON.parse(block.slice(6)))) {
          Object.assign(seen, rest).events.push(...events)
        }
      }
    }
    read().catch(() => {})
    return seen
  }
  return {
    here,
    url,
    model,
    follow,
    call,
    json: async (path: string, body?: object) => (await call(path, body)).json(),
  }
}

test('the API needs the token and our own Host and Origin, and pages carry a strict policy', async () => {
  const { url, call } = await served()
  const status = (path: string, headers = {}) =>
    new Promise((resolve) =>
      request(new URL(path, url), { headers }, (response) => resolve(response.resume().statusCode)).end(),
    )
  const signed = `/api/sessions${url.search}`
  expect(await status(signed)).toBe(200)
  for (const path of ['/api/sessions', '/api/stream', '/api/other', '/api/sessions?token=x'])
    expect(await status(path)).toBe(401)
  expect([await status(signed, { host: 'other.test' }), await status(signed, { origin: 'http://other.test' })]).toEqual(
    [403, 403],
  )
  expect((await call('/')).headers.get('content-security-policy')).toContain("default-src 'none'")
  expect((await call('/api/stream?session=nothing')).status).toBe(404)
  expect((await call('/api/sessions', { mode: 'x' })).status).toBe(400)
})

test('a second connection misses nothing, a pending approval included, and a step shows what was sent', async () => {
  const { json, follow, model, here } = await served([
    { code: `const n = 7; return tools.read({ file_path: '.env' })` },
    'Read.',
  ])
  const { id } = await json('/api/sessions', {})
  const first = follow(`session=${id}`)
  await json(`/api/sessions/${id}/messages`, { text: `Look. ${model.env.DEEPSEEK_API_KEY}` })
  await expect.poll(() => first.status?.waiting.length).toBe(1)
  const second = follow(`session=${id}&after=3`)
  await expect.poll(() => second.status?.waiting[0]).toMatchObject({ tool: 'read', line: 1 })
  await json(`/api/sessions/${id}/answers`, { id: second.status.waiting[0].id, answer: { kind: 'once' } })
  await expect.poll(() => [first.status.busy, second.status.busy]).toEqual([false, false])
  expect(second.events).toEqual(first.events.slice(3))
  expect(JSON.stringify(first.events)).not.toContain(model.env.DEEPSEEK_API_KEY)

  const last = (type: string) => first.events.findLast((event) => event.type === type).seq
  expect((await json(`/api/sessions/${id}/requests/${last('step/start')}`)).messages.at(-1).text).toBe(
    model.requests[1].messages.at(-1).content,
  )
  expect((await json(`/api/sessions/${id}/variables/${last('tool/call')}`)).variables).toEqual({ n: '7' })
  expect(await json(`/api/sessions/${id}/replay`, {})).toMatchObject([{ status: 'same' }])
  expect(await json('/api/sessions?search=look')).toMatchObject([{ id, status: 'done' }])

  here.write('.dsh/tools/fresh.ts', `export default { name: 'fresh', description: '', input: {}, run() {} }`)
  await expect.poll(() => first.workspace.sdk).toContain('fresh(')
})
