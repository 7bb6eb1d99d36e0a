import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { Client, type ClientOptions, type ElicitResult } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { expect, onTestFinished, test } from 'vitest'
import { cli, type Place, place } from '../../support/place.ts'

const soon = { timeout: 20_000 }
const files = {
  'a.txt': 'alpha',
  '../home/config.yaml':
    'policy: { config: { ask: [{ tool: write, path: "asked/**" }] } }\nextra: { use: ./extra.mjs }',
  '../home/extra.mjs': `console.log('noise at load')
    export default { name: 'extra', inject: ['tools'], apply(ctx) {
      ctx.tools.register(ctx, { name: 'picture', description: 'A picture.', input: {}, readOnly: true, run(_, { call }) {
        process.stdout.write('noise in a call')
        call.images.push({ mediaType: 'image/png', base64: 'aGk=' })
        return null
      } })
    } }`,
}
const write = (path: string) => `await tools.write({ file_path: '${path}', content: 'x' })`

async function connect({ cwd, env }: Place, options: ClientOptions) {
  const client = new Client({ name: 'test', version: '1' }, options)
  const errors: Error[] = []
  client.onerror = (error) => void errors.push(error)
  const command = { command: process.execPath, args: [cli, 'mcp', 'serve'], cwd, env: env(), stderr: 'ignore' as const }
  await client.connect(new StdioClientTransport(command))
  onTestFinished(() => client.close())
  async function call(name: string, args: Record<string, unknown>, signal?: AbortSignal) {
    const { content, isError } = await client.callTool({ name, arguments: args }, { signal })
    return { text: content[0]?.type === 'text' ? content[0].text : '', isError, content }
  }
  return { client, errors, call, run: (code: string, signal?: AbortSignal) => call('run_code', { code }, signal) }
}

test.for([
  ['an old', 'legacy'],
  ['the current', { pin: '2026-07-28' }],
] as const)('the official client gets code mode and approvals on %s revision', async ([, mode]) => {
  const here = place(files)
  const descriptions: unknown[] = []
  const { client, errors, call, run } = await connect(here, {
    versionNegotiation: { mode },
    capabilities: { elicitation: {} },
    listChanged: {
      tools: { debounceMs: 0, onChanged: (_, tools) => void descriptions.push(tools?.[0]?.description) },
    },
  })
  const asked: string[] = []
  const replies: (() => ElicitResult | Promise<ElicitResult>)[] = []
  client.setRequestHandler('elicitation/create', ({ params }) => {
    asked.push(params.message)
    return replies.shift()?.() ?? { action: 'decline' }
  })

  const { tools } = await client.listTools()
  expect(tools.map(({ name }) => name)).toEqual(['run_code', 'find_tools'])
  expect(tools[0]?.description).toContain('edit(args')
  expect(tools[0]?.description?.slice(0, 2000)).toMatch(/"core".*store\.set/s)
  expect((await call('find_tools', { query: 'core' })).text).toContain('bash(args')
  expect(await call('find_tools', {})).toMatchObject({ isError: true, text: expect.stringContaining('query') })
  expect(await call('run_code', {})).toMatchObject({ isError: true, text: expect.stringContaining('code') })

  await run('const lasting = new Set([7])')
  expect((await run('return lasting.has(7)')).text).toMatch(/^true/)
  await run(`store.set('a', (await tools.read({ file_path: 'a.txt' })).content)`)
  expect((await run(`await tools.picture(); return store.get('a')`)).content).toEqual([
    { type: 'text', text: 'alpha' },
    { type: 'image', data: 'aGk=', mimeType: 'image/png' },
  ])
  const refused = await run(`${write('never')}; await tools.read({ path: 'a.txt' })`)
  expect(refused).toMatchObject({ isError: true, text: expect.stringContaining('nothing ran') })

  // One program across three questions: what came before each is not run again.
  replies.push(() => ({ action: 'accept', content: {} }))
  replies.push(() => ({ action: 'accept', content: { allow: 'program' } }))
  const count = `store.set('runs', Number(store.get('runs') ?? 0) + 1)`
  const approved = await run(
    [count, ...[1, 2, 3].map((n) => write(`asked/${n}`)), `return store.get('runs')`].join('\n'),
  )
  expect(approved).toMatchObject({ isError: false, text: '1' })
  expect(asked).toEqual([expect.stringMatching(/line 2.*asked\/1/s), expect.stringContaining('asked/2')])
  expect(await run(write('asked/no'))).toMatchObject({ isError: true, text: expect.stringContaining('said no') })

  // Neither a dropped question nor a cancelled program holds up the next.
  const dropped = new AbortController()
  replies.push(async () => {
    dropped.abort()
    return new Promise(() => {})
  })
  run(write('asked/dropped'), dropped.signal).catch(() => {})
  await once(dropped.signal, 'abort')
  const cancelled = new AbortController()
  const sleeping = run(`${write('began')}; await new Promise((r) => setTimeout(r, 50_000))`, cancelled.signal)
  await expect.poll(() => here.read('began'), soon).toBe('x')
  cancelled.abort()
  await expect(sleeping).rejects.toThrow()

  here.write(
    '../home/tools/late.ts',
    `export default { name: 'late', description: 'New.', input: {}, readOnly: true, run: () => 7 }`,
  )
  await expect.poll(() => descriptions.at(-1) ?? '', soon).toContain('late(args')
  expect((await run('return tools.late()')).text).toBe('7')
  expect(Object.keys(here.tree()).sort()).toEqual(['a.txt', 'asked', 'asked/1', 'asked/2', 'asked/3', 'began'])
  expect(errors).toEqual([])
})

test('with nobody to ask it denies, stdout is all protocol, and the end of stdin stops a program and exits', async () => {
  const here = place(files)
  const child = spawn(process.execPath, [cli, 'mcp', 'serve'], { cwd: here.cwd, env: here.env() })
  onTestFinished(() => void child.kill('SIGKILL'))
  const output = text(child.stdout)
  const send = (id: number, method: string, params: object) =>
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`)
  const run = (id: number, code: string) => send(id, 'tools/call', { name: 'run_code', arguments: { code } })
  send(0, 'initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'raw', version: '1' } })
  run(1, `await tools.picture(); ${write('asked/1')}`)
  run(2, `${write('began')}; await new Promise((r) => setTimeout(r, 50_000))`)
  await expect.poll(() => here.read('began'), soon).toBe('x')
  child.stdin.end()
  expect(await once(child, 'close')).toEqual([0, null])
  const [, denied] = (await output)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  expect(denied.result).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining('--mode full-access') }, {}],
  })
  const { programs } = await here.json(['audit'])
  expect(programs).toMatchObject([
    { status: 'failed', calls: [{ status: 'ok' }, { tool: 'write', status: 'denied' }] },
    { calls: [{ tool: 'write', status: 'ok' }] },
  ])
})
