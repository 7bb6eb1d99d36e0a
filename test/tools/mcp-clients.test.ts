// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of MCP files
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { expect, test, vi } from 'vitest'
import { readEntries } from '../../tools/mcp/config.ts'
import { unwrap } from '../../tools/mcp/result.ts'
import { serve } from '../support/chat-server.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'
import { answer } from './mcp-fixture.mjs'

const url = 'https://a.test/mcp'
const local = { command: 'run', args: ['-x'], env: { KEY: 'from-env' } }
const remote = { url, headers: { Authorization: 'Bearer from-env' } }
const launch = (key: string) => ({ command: 'run', args: ['-x'], env: { KEY: key } })
const bearer = (key: string) => ({ headers: { Authorization: `Bearer ${key}` } })

test("each client's spelling gives the same two servers", async () => {
  vi.stubEnv('TOKEN', 'from-env')
  vi.stubEnv('FLAG', '-x')
  const here = place({ 'keys.env': 'KEY=from-env\r\n' })
  const { ctx } = (await open(here)).harness
  const reader = { environment: ctx.get('environment'), secrets: ctx.get('secrets') }
  const files = {
    'claude.json': { mcpServers: { a: launch('${TOKEN}'), b: { type: 'http', url, ...bearer('${NONE:-from-env}') } } },
    'cursor.json': { mcpServers: { a: launch('${env:TOKEN}'), b: { url, ...bearer('${env:TOKEN}') } } },
    '.vscode/mcp.json': {
      inputs: [{ id: 'key', default: 'from-env' }],
      servers: {
        a: { type: 'stdio', command: 'run', args: ['-x'], envFile: '${workspaceFolder}${/}keys.env' },
        b: { type: 'http', url, ...bearer('${input:key}') },
      },
    },
    'settings.json': { 'editor.tabSize': 2, mcp: { servers: { a: local, b: remote } } },
    'gemini.json': {
      mcp: { excluded: ['c'] },
      mcpServers: { a: launch('$TOKEN'), b: { httpUrl: url, ...bearer('$TOKEN') }, c: local },
    },
    'windsurf.json': { mcpServers: { a: local, b: { serverUrl: url, ...bearer('${env:TOKEN}') } } },
    'cline.json': {
      mcpServers: {
        a: { ...local, timeout: 60 },
        b: { type: 'streamableHttp', ...remote },
        c: { ...local, disabled: true },
      },
    },
    'zed.json': { context_servers: { a: { command: { path: 'run', args: ['-x'], env: local.env } }, b: remote } },
    'own-keys.json': { mcpServers: { a: { ...local, baseUrl: 'db:5432' }, b: { ...remote, environment: 'prod' } } },
    'plugin.json': { a: local, b: remote },
    'line.json': { mcpServers: { '//': 'Ours', a: { command: 'run "-x"', env: local.env }, b: remote } },
    'windows.json': { mcpServers: { a: { ...local, command: 'cmd', args: ['/c', 'run', '$FLAG'] }, b: remote } },
    'form.json': {
      mcpServers: {},
      servers: { a: { ...local, url: '', env: { ...local.env, UNSET: null } }, b: { ...remote, command: '' } },
    },
    'continue.json': { mcpServers: { a: { transport: { type: 'stdio', ...local } }, b: { transport: remote } } },
    'devcontainer.json': { customizations: { vscode: { mcp: { servers: { a: local, b: remote } } } } },
    'opencode.json': {
      mcp: {
        a: { type: 'local', command: ['run', '-x'], environment: { KEY: '{env:TOKEN}' } },
        b: { type: 'remote', url, oauth: false, ...bearer('{env:TOKEN}') },
        c: { enabled: false },
      },
    },
  }
  const texts = {
    ...Object.fromEntries(
      Object.entries(files).map(([name, content]) => [name, `// Ours\n${JSON.stringify(content).replace(/}$/, ',}')}`]),
    ),
    'codex.toml': `model = "m"\n[mcp_servers.a]\ncommand = "run"\nargs = ["-x"]\nenv = { KEY = "from-env" }
      [mcp_servers.b]\nurl = "${url}"\nbearer_token_env_var = "TOKEN"\n`,
  }
  for (const [name, text] of Object.entries(texts)) {
    const entries = await readEntries(here.write(name, text), reader)
    expect(
      entries.flatMap(({ config, problem }) => problem ?? config ?? []),
      name,
    ).toMatchObject([local, remote])
  }
})

test("another client's file is named once, and loads when it is asked for", async () => {
  const s = { command: process.execPath, args: [join(import.meta.dirname, 'mcp-fixture.mjs'), 'stdio'] }
  const here = place({ '.vscode/mcp.json': JSON.stringify({ servers: { s } }) })
  const { run, warnings } = await open(here, { trust: true })
  await run('return 1')
  await run('return 2')
  expect(warnings).toEqual([expect.stringContaining('--mcp-config .vscode/mcp.json')])
  const named = await open(here, { mode: 'full-access', mcpConfig: [join(here.cwd, '.vscode/mcp.json')] })
  expect([(await named.run('return tools.s.look({})')).value, named.warnings]).toEqual([[1], []])
})

test.each([undefined, 'remote'])(
  'an SSE server with the type %s loads, and an input with no value is never sent',
  async (type) => {
    const sent: unknown[] = []
    let emit = (_: string) => {}
    const origin = await serve(async (request, response) => {
      sent.push(request.headers.authorization)
      if (request.method === 'GET') {
        emit = (event) => void response.write(`${event}\n\n`)
        response.writeHead(200, { 'content-type': 'text/event-stream' })
        return emit('event: endpoint\ndata: /messages')
      }
      if (request.url !== '/messages') return response.writeHead(405).end()
      const reply = await answer(await json(request))
      response.writeHead(202).end()
      if (reply) emit(`data: ${JSON.stringify(reply)}`)
    })
    const servers = { s: { type, url: origin }, keyed: { url: origin, ...bearer('${input:key}') } }
    const here = place({ '../home/mcp.json': JSON.stringify({ servers }) })
    const { run, warnings } = await open(here, { mode: 'full-access' })
    expect((await run('return tools.s.look({})')).value).toEqual([1])
    expect(warnings).toEqual([expect.stringContaining('dsh mcp login keyed')])
    expect(sent.filter(Boolean)).toEqual([])
  },
)

test('a token that a server quotes in its refusal is hidden', async () => {
  const origin = await serve(({ headers }, response) => response.writeHead(403).end(`No: ${headers.authorization}`))
  const here = place({
    '../home/mcp.json': JSON.stringify({ servers: { s: { url: origin, ...bearer('marmot-1234') } } }),
  })
  const { run, warnings } = await open(here)
  await run('return 1')
  expect(warnings).toEqual([expect.stringContaining('No: Bearer (hidden)')])
})

test('the digits of an integer that structured content rounds reach the model', () => {
  const text = '{"id":1234567890123456789}'
  const call = { name: 's.get', notes: [], images: [] }
  unwrap({ content: [{ type: 'text', text }], structuredContent: JSON.parse(text) }, call)
  expect(call.notes).toEqual([expect.stringContaining('1234567890123456789')])
})
