// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of MCP files
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { place, root } from '../../support/place.ts'
import { launch } from '../../support/pty.ts'

const script = join(root, 'test/tools/mcp-fixture.mjs')

test('add and remove leave the rest of a file as it was', async () => {
  const before = [
    '\uFEFF// Ours',
    '{',
    '\t"servers": {',
    '\t\t// The old one',
    '\t\t"old": { "command": "x", "disabled": true }, // keep it',
    '\t},',
    '\t"inputs": [1,2] /* last */',
    '}',
    '',
  ].join('\r\n')
  const { dsh, json, read } = place({ '.mcp.json': before })
  const added = await dsh([
    'mcp',
    'add',
    '-s',
    'project',
    'é',
    '-e',
    'A=b=c',
    '--',
    process.execPath,
    script,
    'stdio',
    '--json',
  ])
  expect(added).toMatchObject({ code: 0, stderr: expect.stringContaining('dsh trust') })
  expect(read('.mcp.json')).toMatch(/"--json".*"A": "b=c"/s)
  expect(read('.mcp.json')).not.toMatch(/[^\r]\n/)
  expect(await json(['mcp', 'list', '--trust'])).toMatchObject([
    { name: 'é', state: 'ready' },
    { name: 'old', state: 'disabled' },
  ])
  expect((await dsh(['mcp', 'remove', 'é'])).code).toBe(0)
  expect(read('.mcp.json')).toBe(before)
  await dsh(['mcp', 'remove', 'old'])
  expect(read('.mcp.json')).toMatch(/Ours.*The old one\s+\/\/ keep it.*last/s)
})

test('each scope has its place, and a mistake changes nothing', async () => {
  const { dsh, read, write, cwd } = place()
  await dsh(['mcp', 'add', 'a', 'http://127.0.0.1:1/sse', '-H', 'Authorization: Bearer ${KEY}'])
  await dsh(['mcp', 'add-json', 'a', '{ "command": "x" }', '--scope', 'local'])
  const saved = read('../home/mcp.json')
  expect(JSON.parse(String(saved))).toEqual({
    mcpServers: { a: { type: 'sse', url: 'http://127.0.0.1:1/sse', headers: { Authorization: 'Bearer ${KEY}' } } },
    projects: { [cwd]: { mcpServers: { a: { command: 'x' } } } },
  })
  for (const [args, cause] of [
    [['add', 'a', 'y'], 'already has a'],
    [['add', 'b'], 'Write: dsh mcp add'],
    [['remove', 'a'], 'Add --scope'],
    [['login', 'a'], 'has no sign-in'],
  ] as const)
    expect(await dsh(['mcp', ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) })
  write('.mcp.json', '{\n"mcpServers": [] }')
  expect((await dsh(['mcp', 'add', 'b', 'y', '--scope', 'project'])).stderr).toContain('must be an object of servers')
  expect([read('../home/mcp.json'), read('.mcp.json')]).toEqual([saved, '{\n"mcpServers": [] }'])
})

test('an input is asked for at a terminal, unseen, and then reaches its server alone', async () => {
  const inputs = [{ id: 'api-key', type: 'promptString', description: 'Your key', password: true }]
  const servers = { s: { command: process.execPath, args: [script, 'stdio'], env: { KEY: '${input:api-key}' } } }
  const here = place({ '../home/mcp.json': JSON.stringify({ inputs, servers }) })
  expect((await here.dsh(['mcp', 'list'])).stdout).toContain(
    'Run dsh mcp login s to be asked, or set DSH_MCP_S_API_KEY',
  )
  expect((await here.dsh(['mcp', 'login', 's'])).code).toBe(2)
  const terminal = launch(here, ['mcp', 'login', 's'], {})
  await terminal.shows('Your key')
  await terminal.press('marmot-#123\r', 'saved')
  expect(await terminal.exited).toMatchObject({ exitCode: 0 })
  expect(terminal.output()).not.toContain('marmot')
  const input = `const { env } = await tools.s.state({})
    return [env.KEY === 'mar' + 'mot-#123', (await tools.bash({ command: 'env' })).stdout.includes('mot-#')]`
  expect((await here.json(['run', '-', '--mode', 'full-access'], { input })).value).toEqual([true, false])
})
