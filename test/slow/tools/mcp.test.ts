import { readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { mergeShapes, shapeOfResult } from '../../../tools/mcp/shape.ts'
import { type Options, open } from '../../support/harness.ts'
import { isAlive, place, root } from '../../support/place.ts'

const script = join(import.meta.dirname, '../../tools/mcp-fixture.mjs')
const fixture = (more = {}) => ({ command: process.execPath, args: [script, 'stdio'], ...more })
const listing = (mcpServers: object) => JSON.stringify({ mcpServers })
const textResult = (text: string) => ({ content: [{ type: 'text', text }] })
const give = (result: object) => `tools.s.give({ result: ${JSON.stringify(result)} })`
const caught = (call: string) => `await ${call}.catch((e: any) => e.message)`
const patient = { timeout: 15_000 }

async function boot(servers: object, options: Options = {}, at = place()) {
  at.write('../home/mcp.json', listing(servers))
  const dsh = await open(at, { mode: 'full-access', ...options })
  async function value(code: string) {
    const outcome = await dsh.run(code)
    expect(outcome.error).toBeUndefined()
    return outcome.value as ReturnType<typeof JSON.parse>
  }
  const states = async () =>
    Object.fromEntries((await dsh.harness.service('mcp').status()).map(({ name, state }) => [name, state]))
  return { ...dsh, at, value, states }
}

test('one program joins data across the three reference servers', async () => {
  const real = (name: string) => join(root, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`)
  const at = place({ 'order.json': '{"who":"Zoë","count":40}' })
  const command = process.execPath
  const servers = {
    files: { command, args: [real('filesystem'), at.cwd] },
    memory: { command, args: [real('memory')], env: { MEMORY_FILE_PATH: join(at.cwd, 'graph.jsonl') } },
    everything: { command, args: [real('everything')] },
  }
  const { value } = await boot(servers, {}, at)
  const entities = await value(`
    const order = JSON.parse((await tools.files.read_text_file({ path: 'order.json' })).content)
    const sum = await tools.everything['get-sum']({ a: order.count, b: 2 })
    await tools.memory.create_entities({ entities: [{ name: order.who, entityType: 'buyer', observations: [sum] }] })
    return (await tools.memory.read_graph({})).entities`)
  expect(entities).toEqual([{ name: 'Zoë', entityType: 'buyer', observations: [expect.stringContaining('42')] }])
})

test('a reply may hold the Unicode line and paragraph separators', async () => {
  const { value } = await boot({ s: fixture() })
  expect(await value('return tools.s.separators({})')).toEqual(['a\u2028b\u2029c'])
})

test('a program gets data whole, errors throw, and pictures go to the model', async () => {
  const { value, report } = await boot({ s: fixture() })
  const long = '{"id":12345678901234567890,"s":"\\" 12345678901234567890","f":0.12345678901234567890,"n":7}'
  const cases: [object, unknown][] = [
    [textResult('[1,2]'), [1, 2]],
    [textResult('12345678901234567890'), '12345678901234567890'],
    [textResult('[not json'), '[not json'],
    [textResult(long), { id: '12345678901234567890', s: '" 12345678901234567890', f: expect.closeTo(0.123), n: 7 }],
    [{ content: [], structuredContent: { n: 1 } }, { n: 1 }],
    [{ ...textResult('no'), structuredContent: false }, false],
    [{ ...textResult('no'), structuredContent: { n: 1 }, isError: true }, 'no\n{"n":1}'],
    [{ content: [{ type: 'audio', mimeType: 'audio/wav', data: 'AAAA' }] }, '[audio audio/wav, not shown]'],
  ]
  expect(await value(`return [${cases.map(([result]) => caught(give(result)))}]`)).toEqual(cases.map(([, v]) => v))
  expect(await value('return (await tools.s.big({ size: 6e6 }))[0].length')).toBe(6e6)
  const content = [{ type: 'image', mimeType: 'image/png', data: 'iVBORw0K' }]
  const shot = await report(`return await ${give({ content, structuredContent: { n: 1 } })}`)
  expect(shot).toMatchObject({ outcome: { value: { n: 1 } }, images: [{ mediaType: 'image/png', base64: 'iVBORw0K' }] })
  expect(shot.report).not.toContain('iVBORw0K')
})

test('a server is cancelled, timed out, restarted, listed again and reloaded', async () => {
  const { value, run, states, at } = await boot({ s: fixture() })
  const { pid } = await value('return await tools.s.state({})')
  const stop = new AbortController()
  const hanging = run('await tools.s.hang({})', stop.signal)
  await expect.poll(() => value('return (await tools.s.state({})).hanging'), patient).toBe(1)
  stop.abort()
  expect((await hanging).error?.kind).toBe('aborted')
  expect(await value('return (await tools.s.state({})).cancelled')).toBe(1)

  expect(await value(`return ${caught('tools.s.crash({})')}`)).toMatch(/code 3.*out of cheese/)
  expect(await states()).toEqual({ s: 'stopped' })
  const second = await value('return (await tools.s.state({})).pid')
  expect(second).not.toBe(pid)

  await value(`await tools.s.grow({ name: '検索.x-y' })`)
  expect(await value(`return await tools.s['検索.x-y']({})`)).toEqual(['検索.x-y'])
  expect((await run('await tools.s.grow({})')).error?.kind).toBe('type')

  at.write('../home/mcp.json', '{ "mcpServers": ')
  expect(await value('return (await tools.s.state({})).pid')).toBe(second)
  at.write('../home/mcp.json', listing({ s: fixture({ timeoutMs: 50 }) }))
  expect(await value(`return ${caught('tools.s.hang({})')}`)).toMatch(/after 50 ms.*timeoutMs/)
  expect(isAlive(second)).toBe(false)
})

// biome-ignore-start lint/suspicious/noTemplateCurlyInString: the syntax of the configuration
test('bad entries spare the rest, and a server gets only the variables that it names', async () => {
  vi.stubEnv('DEEPSEEK_API_KEY', 'made-up-key')
  vi.stubEnv('GIVEN', 'é $&')
  onTestFinished(() => void vi.unstubAllEnvs())
  const at = place({ '.mcp.json': listing({ untrusted: fixture() }) })
  const servers = {
    s: fixture({ env: { A: '${GIVEN}', B: '${UNSET:-b}', C: 1 }, autoApprove: ['${UNSET}'] }),
    loop: fixture({ env: { MODE: 'repeat' } }),
    read: fixture(),
    off: fixture({ disabled: true }),
    unset: fixture({ env: { A: '${UNSET}' } }),
    absent: { command: 'dsh-no-such-command' },
    slip: { comand: 'x' },
  }
  const { value, warnings, states } = await boot(servers, {}, at)
  const { env } = await value('return await tools.s.state({})')
  expect(env).toMatchObject({ A: 'é $&', B: 'b', C: '1' })
  expect(JSON.stringify(env)).not.toContain('made-up-key')
  expect(await value('return Object.keys(tools.loop)')).toEqual(['give'])
  const failed = { read: 'failed', unset: 'failed', absent: 'failed', slip: 'failed' }
  expect(await states()).toEqual({ s: 'ready', loop: 'ready', off: 'disabled', ...failed })
  for (const part of ['repeats a cursor', 'Rename the server', 'UNSET is not set', 'no such command', 'has comand'])
    expect(warnings.filter((warning) => warning.includes(part))).toHaveLength(1)
})
// biome-ignore-end lint/suspicious/noTemplateCurlyInString: the syntax of the configuration

test('a slow server holds nothing up, and joins later', async () => {
  const at = place({ '../home/config.yaml': 'mcp: { config: { waitMs: 10 } }' })
  const { value, states } = await boot({ s: fixture({ env: { MODE: 'late' } }) }, {}, at)
  expect(await value('return "s" in tools')).toBe(false)
  at.write('go', '')
  await expect.poll(states, patient).toEqual({ s: 'ready' })
  expect(await value('return "s" in tools')).toBe(true)
})

test('a hint grants permission only with trust, and overlap is a separate matter', async () => {
  const servers = { s: fixture(), t: fixture({ trusted: true, concurrency: 2 }) }
  for (const mode of ['workspace-write', 'read-only'] as const) {
    const { value, logged, at } = await boot(servers, { mode })
    await value(`${['s.look', 't.look', 't.work'].map((name) => caught(`tools.${name}({})`)).join('\n')}
      ${caught(`tools.write({ file_path: '../home/mcp.json', content: '' })`)}`)
    expect(logged('tool/result').map(({ status }) => status)).toEqual(['denied', 'ok', 'denied', 'denied', 'ok'])
    expect(at.read('../home/mcp.json')).toBe(listing(servers))
  }
  const { value } = await boot(servers)
  const peak = (name: string) => `Math.max(...(await Promise.all([1, 2, 3].map(() => tools.${name}({})))).flat())`
  expect(await value(`return [${['s.work', 's.look', 't.work'].map(peak)}]`)).toEqual([1, 3, 2])
})

test('streamable HTTP sends headers, outlasts a lost session, and reports a broken answer', async () => {
  const { answer } = await import(script)
  let session = 1
  const server = createServer(async (request, response) => {
    const given = request.headers['mcp-session-id']
    if (request.headers.authorization !== 'Bearer t') return response.writeHead(401).end()
    if (request.method !== 'POST') return response.writeHead(405).end()
    if (given && given !== String(session)) return response.writeHead(404).end()
    const message = (await json(request)) as { params?: { name?: string } }
    const headers = { 'content-type': 'text/event-stream', 'mcp-session-id': session }
    if (message.params?.name === 'crash')
      return response.writeHead(200, headers).write(':\n\n', () => response.destroy())
    const reply = await answer(message)
    response.writeHead(reply ? 200 : 202, headers).end(reply && `data: ${JSON.stringify(reply)}\n\n`)
  })
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve))
  onTestFinished(() => server.close().closeAllConnections())
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`
  const { value, warnings } = await boot({ s: { url, headers: { Authorization: 'Bearer t' } }, bare: { url } })
  expect(await value(`return await ${give(textResult('a'))}`)).toBe('a')
  expect(warnings).toEqual([expect.stringMatching(/bare.*401.*headers/)])
  session++
  expect(await value(`return await ${give(textResult('b'))}`)).toBe('b')
  expect(await value(`return ${caught('tools.s.crash({})')}`)).toContain('before the answer')
})

test('result types are learned without values, shown later, and never cause a refusal', async () => {
  const first = await boot({ s: fixture() })
  const rows = [
    { total: 987654, owners: { 'zoe@example.com': { admin: true } } },
    { total: 1, note: 'private' },
  ]
  for (const row of rows) await first.value(`await ${give(textResult(JSON.stringify(row)))}`)
  await first.close()
  const folder = join(first.at.home, 'learned-types')
  const kept = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'))
  expect(kept.join()).not.toMatch(/987654|zoe|private/)
  const { value, harness, agent } = await boot({ s: fixture() }, {}, first.at)
  expect(await value(`return (await ${give(textResult('{"other":[5]}'))}).other[0]`)).toBe(5)
  const tools = harness.service('tools')
  expect(await tools.declare(tools.list(agent))).toMatch(/Observed result: .*note\?: string.*admin.*total: number/)
})

test('keys that are data become a record, and a shape is bounded', () => {
  const data = [{ u1: 1 }, { 'a/b.ts': 1, src: 2 }, { ann: { age: 1 }, bob: { age: 2 } }, { ann: { name: 'ann' } }]
  for (const value of [...data, { asked: 1 }])
    expect(shapeOfResult(value, { who: ['asked'] })).toMatchObject({ required: [], additionalProperties: {} })
  const wide = (depth: number): object =>
    Object.fromEntries([...'abcdefgh'].map((key, at) => [key, depth > 0 && at > 0 ? wide(depth - 1) : 1]))
  const shape = mergeShapes(undefined, shapeOfResult(wide(4) as never, {}))
  expect(shape.required).toHaveLength(8)
  expect(JSON.stringify(shape).length).toBeLessThan(6001)
})

test('a server behind a wrapper dies with dsh, and a dsh among the servers starts none of them again', async () => {
  const wrapped = { command: 'sh', args: ['-c', '"$0" "$1" stdio; true', process.execPath, script] }
  const at = place({ 'servers.json': listing({ s: { ...wrapped, env: { MODE: 'stubborn' } } }) })
  const input = `await tools.write({ file_path: 'state', content: JSON.stringify(await tools.s.state({})) })
    await tools.s.hang({})`
  const flags = ['--mcp-config', 'servers.json', '--mode', 'full-access']
  const { child } = at.start(['run', '-', ...flags], { input })
  await expect.poll(() => at.read('state'), patient).toContain('pid')
  const { pid, env } = JSON.parse(at.read('state') ?? '')
  child.kill('SIGKILL')
  await expect.poll(() => isAlive(pid), patient).toBe(false)
  const nested = await at.dsh(['tools', ...flags], { env })
  expect(nested.stdout).toContain('read_output')
  expect(nested.stdout).not.toContain('s.hang')
})
