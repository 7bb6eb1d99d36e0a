import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, test, vi } from 'vitest'
import { serve } from '../../support/chat-server.ts'
import { type Options, open } from '../../support/harness.ts'
import { place, root } from '../../support/place.ts'

const command = process.execPath
const everything = { command, args: [join(root, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js')] }
const fixture = {
  command,
  args: [join(import.meta.dirname, '../../tools/mcp-fixture.mjs'), 'stdio'],
  env: { MODE: 'forms' },
}

async function boot(s: object, options: Options = {}, files = {}) {
  const here = place({ '../home/mcp.json': JSON.stringify({ mcpServers: { s } }), ...files })
  const dsh = await open(here, { mode: 'full-access', ...options })
  async function value(code: string) {
    const outcome = await dsh.run(code)
    expect(outcome.error).toBeUndefined()
    return outcome.value
  }
  return { ...dsh, here, value }
}

test("the reference server's prompts, instructions, resources and roots all work", async () => {
  const { controller, agent, requests, value, here, warnings } = await boot(everything, { script: ['Sunny.'] })
  await expect(controller.submit({ text: '/s:args-prompt' })).rejects.toThrow('city is missing')
  await controller.submit({ text: '/s:args-prompt "São Paulo" state=SP' })
  await expect.poll(() => requests.length === 1 && !agent.busy).toBe(true)
  expect(JSON.stringify(requests[0]?.messages)).toContain('weather in São Paulo, SP')
  expect(JSON.stringify(requests[0])).toContain('> # Everything Server')
  const texts = await value(`const listed = await tools.s.list_resources({})
    const uris = [/architecture/, /text.*{/].map((kind) => listed.find(({ uri }) => kind.test(uri))!.uri)
    return Promise.all(uris.map(async (uri) => (await tools.s.read_resource({ uri: uri.replace(/{.*}/, '7') }))[0].text))`)
  expect(texts).toEqual([expect.stringContaining('Architecture'), expect.stringContaining('Resource 7')])
  expect(await value(`return tools.s['get-roots-list']({})`)).toContain(pathToFileURL(here.cwd).href)
  expect(warnings).toEqual([])
})

test("a server's form reaches the user, and is declined with nobody to ask", async () => {
  const { controller, value } = await boot(fixture)
  const properties = {
    count: { type: 'integer', minimum: 1 },
    size: { type: 'string', oneOf: [{ const: 'l', title: 'Large' }] },
    note: { type: 'string' },
    gift: { type: 'boolean', default: false },
  }
  const form = { message: 'Your order?', requestedSchema: { type: 'object', properties, required: ['count', 'size'] } }
  const code = `return tools.s.elicit(${JSON.stringify(form)})`
  expect(await value(code)).toEqual({ action: 'decline' })
  const answers = ['0', '2', 'Large', '(skip)', '', '(decline)']
  const asked: string[] = []
  controller.respondWith({ ask: async ({ text }) => answers[asked.push(text) - 1] })
  expect(await value(code)).toEqual({ action: 'accept', content: { count: 2, size: 'l', gift: false } })
  expect(asked.slice(0, 2)).toEqual([
    'The MCP server s asks: Your order?\ncount:',
    expect.stringContaining('does not fit'),
  ])
  expect(await value(code)).toEqual({ action: 'decline' })
})

test('a long text beside structuredContent is cut in its note, and the cut names the call that gives the rest', async () => {
  const { report, value } = await boot(fixture)
  const text = `${'a'.repeat(3999)}🦫 and then the rest`
  const result = { content: [{ type: 'text', text }], structuredContent: { n: 1 } }
  const told = (await report(`return tools.s.give(${JSON.stringify({ result })})`)).report
  const [, shown, call] = /text: "(.*)" \[\d+ characters cut: (.*)\]/.exec(told)
  expect([shown, await value(`return (await ${call}).content`)]).toEqual([text.slice(0, 4001), ' and then the rest'])
})

test('audio and other binary content can be fetched with the call that its note names', async () => {
  const { report, value } = await boot(fixture)
  const sound = 'QUJD'.repeat(20_000)
  const content = [
    { type: 'audio', mimeType: 'audio/wav', data: sound },
    { type: 'resource', resource: { uri: 'file:///a.zip', blob: 'UEsF' } },
  ]
  const told = (await report(`return tools.s.give(${JSON.stringify({ result: { content } })})`)).report
  expect(told).not.toContain('QUJDQUJD')
  const [call] = /tools\.read_output\(.*?\)/.exec(told)
  expect(await value(`return JSON.parse((await ${call}).content)`)).toEqual([
    { mimeType: 'audio/wav', base64: sound },
    { uri: 'file:///a.zip', base64: 'UEsF' },
  ])
})

test('text beside structuredContent is a note, unless it is a copy', async () => {
  const { report } = await boot(fixture)
  const give = (text: string) =>
    report(
      `return tools.s.give(${JSON.stringify({ result: { content: [{ type: 'text', text }], structuredContent: { n: 1 } } })})`,
    )
  expect(await give('Page 1 of 9')).toMatchObject({
    outcome: { value: { n: 1 } },
    report: expect.stringContaining('Page 1 of 9'),
  })
  expect((await give('{ "n": 1 }')).report).not.toContain('also gave')
})

test.each(['s.misfit', 'api.misfit'])(
  'the result of %s is in its error, for the program and the model',
  async (tool) => {
    const data = { id: 'marmot\n7' }
    const url = await serve((_, response) =>
      response.setHeader('content-type', 'application/json').end(JSON.stringify(data)),
    )
    const content = { 'application/json': { schema: { type: 'object', properties: { id: { type: 'number' } } } } }
    const paths = { '/': { post: { operationId: 'misfit', responses: { 200: { content } } } } }
    const { value, report } = await boot(
      fixture,
      {},
      {
        'api.json': JSON.stringify({ openapi: '3.1.0', paths }),
        '../home/config.yaml': JSON.stringify({
          openapi: { config: { apis: { api: { document: 'api.json', baseUrl: url } } } },
        }),
      },
    )
    const recover = `(error: any) => [error.code, JSON.parse(error.message.split('\\n').at(-1))]`
    expect(await value(`return tools.${tool}({}).catch(${recover})`)).toEqual(['invalid-result', data])
    expect((await report(`await tools.${tool}({})`)).report).toContain(JSON.stringify(data))
    expect((await report(`await tools.${tool}({}).catch(() => {})`)).report).toContain(JSON.stringify(data))
  },
)

test('a server inherits the proxy and certificate variables, and no others', async () => {
  const passed = {
    HTTPS_PROXY: 'http://127.0.0.1:1',
    no_proxy: 'a.test',
    NODE_EXTRA_CA_CERTS: '/dev/null',
    SSL_CERT_FILE: '/ca.pem',
    REQUESTS_CA_BUNDLE: '/ca.pem',
  }
  for (const [name, text] of Object.entries({ ...passed, OTHER: 'private' })) vi.stubEnv(name, text)
  const env = await (await boot(fixture)).value('return (await tools.s.state({})).env')
  expect(env).toMatchObject(passed)
  expect(env).not.toHaveProperty('OTHER')
})

test('a link to a resource keeps its name and description', async () => {
  const { value } = await boot(everything)
  expect(await value(`return tools.s['get-resource-links']({ count: 1 })`)).toMatch(
    /\[resource_link \S+ .*\(.+: .+\)\]/,
  )
})
