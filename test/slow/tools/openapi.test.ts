import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { stringify } from 'yaml'
import { hideInText } from '../../../tools/openapi/credential.ts'
import { serve } from '../../support/chat-server.ts'
import { open } from '../../support/harness.ts'
import { hasSandbox, place } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

const json = (schema: object) => ({ content: { 'application/json': { schema } } })
const documentOf = (paths: object, rest = {}) => JSON.stringify({ openapi: '3.0.3', paths, ...rest })
const configOf = (api: object) => JSON.stringify({ openapi: { config: { apis: { api } } } })
const parameter = (name: string, location: string, rest = {}) => ({ name, in: location, ...rest })

/** Answers with the request. `?status=` and `?location=` set those of the response. */
async function echo() {
  const seen: { url?: string; headers: Record<string, unknown>; bytes: Buffer }[] = []
  const served = await serve(async (request, response) => {
    const { url, method, headers } = request
    const query = new URL(String(url), 'http://localhost').searchParams
    const bytes = await buffer(request)
    seen.push({ url, headers, bytes })
    const body = bytes.toString()
    const location = query.get('location') ?? ''
    response.writeHead(Number(query.get('status') ?? 200), { 'content-type': 'application/json', location })
    response.end(JSON.stringify({ url, method, headers, body }))
  })
  return { seen, url: served }
}

async function withApi(paths: object, settings = {}, rest = {}) {
  const server = await echo()
  const here = place({
    'api.json': documentOf(paths, { servers: [{ url: server.url }], ...rest }),
    '../home/config.yaml': configOf({ document: 'api.json', baseUrl: server.url, ...settings }),
  })
  const opened = await guarded(here, { mode: 'full-access' })
  await opened.harness.service('tools').refresh(opened.agent)
  return { ...opened, ...server, here }
}

test('parameters follow their styles, and cannot leave their place', async () => {
  const parameters = [
    parameter('id', 'query'),
    parameter('body', 'query'),
    parameter('tags', 'query', { explode: false }),
    parameter('pipe', 'query', { style: 'pipeDelimited' }),
    parameter('deep', 'query', { style: 'deepObject' }),
    parameter('X-Note', 'header'),
    parameter('Host', 'header'),
    parameter('taste', 'cookie'),
  ]
  const { value, call, seen } = await withApi({
    '/pets/{id}': { parameters, put: { operationId: 'put', requestBody: json({}) } },
  })
  const query = { query_id: [1, 2], query_body: 'a&b', tags: ['x,y', 'z'], pipe: [1, 2], deep: { a: { b: 1 } } }
  expect(await value('api.put', { id: '../a?b', ...query, 'X-Note': 'hi', taste: 'a;b', body: [1] })).toMatchObject({
    url: '/pets/..%2Fa%3Fb?id=1&id=2&body=a%26b&tags=x%2Cy,z&pipe=1|2&deep%5Ba%5D%5Bb%5D=1',
    headers: { 'x-note': 'hi', cookie: 'taste=a%3Bb', 'content-type': 'application/json' },
    body: '[1]',
  })
  for (const args of [{ id: '..' }, { id: '.' }, { id: '' }, { id: 1, 'X-Note': 'a\r\nb: c' }, { id: 1, Host: 'a' }])
    expect((await call('api.put', args)).error.code).toBe('invalid-arguments')
  expect(seen).toHaveLength(1)
})

test('every operation gets a name, and forms, files and text are sent as such', async () => {
  const sending = (type: string, schema = {}) => ({ requestBody: { content: { [type]: { schema } } } })
  const upload = sending('multipart/form-data', { properties: { file: { type: 'string', format: 'binary' } } })
  const { value } = await withApi({
    '/a/b': { post: sending('application/x-www-form-urlencoded') },
    '/text': { post: { operationId: 'send', ...sending('text/plain') } },
    '/file': { post: { operationId: 'send', ...upload } },
  })
  expect((await value('api.post_a_b', { body: { a: 'é &', b: [1, 2] } })).body).toBe('a=%C3%A9%20%26&b=1&b=2')
  expect((await value('api.send', { body: 'a "b"' })).body).toBe('a "b"')
  expect((await value('api.send_2', { body: { file: 'content' } })).body).toMatch(/filename="file".*content/s)
})

test('bytes from the workspace arrive whole, as a body and as the files of a form', async () => {
  const binary = { type: 'string', format: 'binary' }
  const sending = (content: object) => ({ post: { requestBody: { content } } })
  const properties = {
    photos: { anyOf: [{ type: 'array', items: binary }, { type: 'null' }] },
    meta: { type: 'object' },
  }
  const schema = { allOf: [{ $ref: '#/components/schemas/Form' }] }
  const paths = {
    '/raw': sending({ 'image/*': { schema: binary } }),
    '/form': sending({ 'application/json': { schema }, 'multipart/form-data': { schema } }),
    '/related': sending({ 'multipart/related': {} }),
  }
  const { here, run, call, seen } = await withApi(paths, {}, { components: { schemas: { Form: { properties } } } })
  const bytes = Buffer.from([0, 255, 13, 10, 137])
  writeFileSync(join(here.cwd, 'a.png'), bytes)
  const { error } = await run(`const base64 = (await tools.read({ file_path: 'a.png', encoding: 'base64' })).content
    await tools.api.post_raw({ body: { base64, contentType: 'image/png' } })
    const photos = [{ base64, filename: 'a.png', contentType: 'image/png' }, 'plain']
    await tools.api.post_form({ body: { photos, meta: { a: 1 } } })`)
  expect(error).toBeUndefined()
  expect(seen[0]).toMatchObject({ bytes, headers: { 'content-type': 'image/png' } })
  const headers = { 'content-type': String(seen[1]?.headers['content-type']) }
  const form = await new Response(new Uint8Array(seen[1].bytes), { headers }).formData()
  const [photo, plain] = form.getAll('photos') as File[]
  expect([photo.name, photo.type, Buffer.from(await photo.arrayBuffer())]).toEqual(['a.png', 'image/png', bytes])
  expect([await plain.text(), form.get('meta')]).toEqual(['plain', '{"a":1}'])
  expect((await call('api.post_raw', { body: { base64: 'a.png' } })).error.message).toContain('not base64')
  expect((await call('api.post_raw', { body: {} })).error.message).toContain('base64 or text')
  expect((await call('api.post_related', { body: 'x' })).error.message).toContain('boundary')
  expect(seen).toHaveLength(2)
})

test('a YAML document in parts is typed, recursion and nullable included, and an error has its status', async () => {
  const { url } = await echo()
  const tree = { $ref: 'my parts/tré.yaml#/Tree' }
  const post = { operationId: 'plant', parameters: [parameter('status', 'query')], requestBody: json(tree) }
  const responses = { 200: json({ type: 'object', required: ['body'], properties: { body: { type: 'string' } } }) }
  const servers = [{ url: `${url}/{version}/`, variables: { version: { default: 'v1' } } }]
  const document = stringify({ openapi: '3.0.3', servers, paths: { '/trees': { post: { ...post, responses } } } })
  const part = (type: string) => `Tree:
  type: object
  required: [id, name]
  properties:
    id: { type: integer, readOnly: true }
    name: { type: ${type}, nullable: true }
    children: { type: array, items: { $ref: '#/Tree' } }\n`
  const here = place({
    'é a/api.yml': `\uFEFF${document.replaceAll('\n', '\r\n')}`,
    'é a/my parts/tré.yaml': part('string'),
  })
  const start = () => open(here, { mode: 'full-access', openapi: [`api=${here.cwd}/é a/api.yml`] })
  const { run, warnings } = await start()
  const planted = await run(`const { body } = await tools.api.plant({ body: { name: null, children: [{ name: 'a' }] } })
    try { await tools.api.plant({ status: 404 }) } catch (error) {
      if (error instanceof ToolCallError) return [body.length, error.status, error.code, error.message]
    }`)
  expect(planted.value).toEqual([39, 404, 'http-404', expect.stringContaining('/v1/trees?status=404')])
  expect(warnings).toEqual([])
  const numbered = 'await tools.api.plant({ body: { name: null, children: [{ name: 1 }] } })'
  expect((await run(numbered)).error?.kind).toBe('type')
  here.write('é a/my parts/tré.yaml', part('number'))
  expect((await (await start()).run(numbered)).ok).toBe(true)
})

test('a credential goes to baseUrl alone, and comes back to nobody', async () => {
  const token = 'marmot/"secret"+1'
  vi.stubEnv('PETS_LOGIN', token)
  onTestFinished(() => void vi.unstubAllEnvs())
  const other = await echo()
  const parameters = [parameter('status', 'query'), parameter('location', 'query')]
  const servers = [{ url: other.url }]
  const components = {
    securitySchemes: { oauth: { type: 'oauth2' }, key: { type: 'apiKey', in: 'query', name: 'key' } },
  }
  const paths = {
    '/a': { get: { operationId: 'get', parameters, servers } },
    '/b': { get: { operationId: 'keyed', security: [{ key: [] }] } },
  }
  const { call, value, bash, seen, agent } = await withApi(
    paths,
    { tokenVariable: 'PETS_LOGIN' },
    { servers, components },
  )
  expect((await value('api.get', { status: 307, location: '/moved' })).headers.authorization).toBe('Bearer (hidden)')
  expect(seen[1]).toMatchObject({ url: '/moved', headers: { authorization: `Bearer ${token}` } })
  expect((await value('api.keyed', {})).url).toBe('/b?key=(hidden)')
  expect((await call('api.get', { status: 401 })).error.message).toContain('Bearer (hidden)')
  expect((await call('api.get', { status: 302, location: other.url })).error.code).toBe('http-302')
  expect(other.seen).toEqual([])
  if (hasSandbox) expect((await bash('env')).stdout).not.toContain('PETS_LOGIN')
  expect(JSON.stringify(agent.session.read())).not.toContain('marmot')
  await expect(withApi(paths, { tokenVariable: 'PETS_LOGIN', baseUrl: undefined })).rejects.toThrow('needs a baseUrl')
})

test('a credential is hidden however a URL spells it', () => {
  const token = 'marmot+/=x'
  const once = encodeURIComponent(token)
  const spellings = [once.toLowerCase(), once.replace('%2F', '/'), encodeURIComponent(once), 'marmot\\u002B\\/=x']
  expect(spellings.map((text) => hideInText(`?key=${text}&a`, token))).toEqual(spellings.map(() => '?key=(hidden)&a'))
})

test('a schema may be one of those that extend it, and a read-only field is not asked for', async () => {
  const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` })
  const properties = {
    id: { type: 'string', readOnly: true },
    kind: { type: 'string' },
    mother: { allOf: [ref('Pet')] },
  }
  const schemas = {
    Pet: { type: 'object', properties, required: ['kind'], oneOf: [ref('Cat')] },
    Cat: { allOf: [ref('Pet'), { properties: { lives: { type: 'integer' } }, required: ['id', 'lives'] }] },
  }
  const { call } = await withApi({ '/a': { post: { requestBody: json(ref('Pet')) } } }, {}, { components: { schemas } })
  expect((await call('api.post_a', { body: { kind: 'cat', lives: 9 } })).status).toBe('ok')
  expect((await call('api.post_a', { body: { kind: 'cat', lives: 'nine' } })).error.message).toContain('lives')
  const mother = { kind: 'cat', lives: 'nine' }
  expect((await call('api.post_a', { body: { kind: 'cat', lives: 9, mother } })).error.message).toContain(
    'mother.lives',
  )
})

test('a rounded id is not sent, and a POST that has moved is not taken for done', async () => {
  const parameters = ['status', 'location', 'user_id', 'since'].map((name) => parameter(name, 'query'))
  const { call, seen } = await withApi({ '/a': { post: { parameters, requestBody: json({}) } } })
  for (const args of [{ user_id: 2 ** 60 }, { body: { items: [{ parentIds: [2 ** 60] }] } }])
    expect((await call('api.post_a', args)).error.message).toContain('may name another item')
  expect((await call('api.post_a', { since: 2 ** 60, status: 301, location: '/a/' })).error.code).toBe('http-301')
  expect(seen).toHaveLength(1)
})

test.each([
  ['text/csv; charset=Shift_JIS', '日本'],
  ['application/pdf;charset=UTF-8', 'k/qWew=='],
])('a body of the type %s arrives whole', async (type, expected) => {
  const bytes = Buffer.from('93fa967b', 'hex')
  const baseUrl = await serve((_, response) => response.writeHead(200, { 'content-type': type }).end(bytes))
  const { value } = await withApi({ '/a': { get: {} } }, { baseUrl })
  expect(await value('api.get_a', {})).toBe(expected)
})

test('a parameter in a place that OpenAPI 3 does not have is named', async () => {
  const { warnings } = await withApi({ '/a': { post: { parameters: [parameter('photo', 'formData')] } } })
  expect(warnings).toEqual([expect.stringContaining('post_a goes without its parameter photo')])
})

test('a result that does not fit its type is in the error', async () => {
  const { call } = await withApi({ '/marmot': { post: { responses: { 200: json({ type: 'array' }) } } } })
  const { error } = await call('api.post_marmot', {})
  expect(error.code).toBe('invalid-result')
  expect(JSON.stringify(error)).toContain('/marmot')
})

test('an integer too large for a number never loses its digits in silence', async () => {
  const baseUrl = await serve((_, response) =>
    response.writeHead(200, { 'content-type': 'application/json' }).end('{"id":1234567890123456789}'),
  )
  const paths = { '/a': { get: {}, post: { responses: { 200: json({ type: 'object' }) } } }, '/{id}': { delete: {} } }
  const { value, report } = await withApi(paths, { baseUrl })
  expect(await value('api.get_a', {})).toEqual({ id: '1234567890123456789' })
  const { report: text } = await report('await tools.api.delete_id(await tools.api.post_a({}))')
  expect(text).toContain('may name another item')
  expect(text).toContain('1234567890123456789')
})

test('a large document is declared again when one operation changes', async () => {
  const paths = Object.fromEntries(Array.from({ length: 250 }, (_, index) => [`/p${index}`, { get: {} }]))
  const here = place()
  for (const type of ['string', 'boolean']) {
    const get = { parameters: [parameter('marmot', 'query', { schema: { type } })] }
    const file = here.write('api.json', documentOf({ ...paths, '/p0': { get } }))
    const { harness, agent } = await open(here, { openapi: [`api=${file}`] })
    const tools = harness.service('tools')
    await tools.refresh(agent)
    expect(await tools.declare(tools.list(agent))).toContain(`marmot?: ${type}`)
  }
})

test.each([
  [false, {}, 'ask', 'ask'],
  [true, {}, 'allow', 'ask'],
  [false, { mode: 'read-only' }, 'deny', 'deny'],
  [true, { mode: 'read-only' }, 'allow', 'deny'],
  [true, { dryRun: true }, 'allow', 'deny'],
] as const)('with trusted %s and %o, GET gets %s and POST %s', async (trusted, options, get, post) => {
  const { here } = await withApi({ '/a': { get: {}, post: {} } }, { trusted })
  const { verdict, harness, agent } = await guarded(here, options)
  await harness.service('tools').refresh(agent)
  expect([await verdict('api.get_a', {}), await verdict('api.post_a', {})]).toEqual([get, post])
})

test('a $ref reaches no other host, folder or secret, and the files that are read are protected', async () => {
  const other = await echo()
  const refused = [`${other.url}/a.json`, '../outside.json', 'link.json', '.env', 'missing.json', '#/nothing']
  const schema = { allOf: [...refused, 'part.json'].map(($ref) => ({ $ref })) }
  const secret = '{ "description": "marmot", "enum": ["marmot"] }'
  const here = place({
    'api/api.json': documentOf({ '/a': { post: { requestBody: json(schema) } } }),
    'api/part.json': '{ "type": "string" }',
    'api/link.json': { symlink: '../outside.json' },
    'api/.env': secret,
    'outside.json': secret,
  })
  const { harness, agent, warnings, verdict } = await guarded(here, { openapi: [`api=${here.cwd}/api/api.json`] })
  const tools = harness.service('tools')
  await tools.refresh(agent)
  expect(await tools.declare(tools.list(agent))).not.toContain('marmot')
  expect(other.seen).toEqual([])
  expect(warnings.join('\n')).toMatch(/another host.*outside.*outside.*secret.*missing.*1 more.*baseUrl/s)
  for (const file_path of ['api/api.json', 'api/part.json'])
    expect(await verdict('write', { file_path, content: '' })).toBe('ask')
})

test('a document at a URL may have a relative server, and a faulty file is named', async () => {
  const document = documentOf({ '/a': { get: {} } }, { servers: [{ url: '/v2' }] })
  const url = await serve((request, response) => response.end(request.url === '/api.json' ? document : request.url))
  const here = place({ 'old.json': '{ "swagger": "2.0" }' })
  const { run } = await open(here, { mode: 'full-access', openapi: [`api=${url}/api.json`] })
  expect((await run('return tools.api.get_a({})')).value).toBe('/v2/a')
  await expect(open(here, { openapi: [`api=${here.cwd}/old.json`] })).rejects.toThrow(/old.json.*Swagger 2/)
  await expect(open(here, { openapi: ['api.json'] })).rejects.toThrow('NAME=FILE_OR_URL')
  await expect(open(here, { openapi: ['api=none.json'] })).rejects.toThrow('there is no file')
})
