import { existsSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { place, root } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

const modules = realpathSync(join(root, 'node_modules'))
const configured = (config: object, policy = {}) => ({
  '../home/config.yaml': JSON.stringify({ lsp: { config }, policy: { config: policy } }),
})

test("TypeScript's server answers, follows edits, and shows nothing of a secret file", async () => {
  // The sandbox has a /tmp of its own, in which a checkout there is missing.
  const sandbox = !modules.startsWith('/tmp/')
  const ts = { command: join(modules, '.bin/tsc'), args: ['--lsp', '--stdio'], extensions: ['.ts'], sandbox }
  const here = place({
    ...configured({ servers: { ts } }, { secrets: ['keys.ts'], deny: [{ tool: 'read', path: 'denied.ts' }] }),
    'tsconfig.json': '{ "compilerOptions": { "strict": true, "lib": ["es5"], "types": [] } }',
    'é b.ts': '\uFEFFexport function twice(n: number) {\r\n  return n * 2\r\n}\r\n',
    'main.ts': "import { twice } from './é b'\nexport const four: number = twice(2)\n",
    'keys.ts': "import { twice } from './é b'\nexport const key = 'hush'\ntwice(1)\n",
    'uses.ts': "import { key } from './keys'\nkey\n",
    'denied.ts': '',
  })
  const { value, verdict } = await guarded(here)
  const at = { file_path: 'main.ts', line: 2, symbol: 'twice' }
  const problems = async () => (await value('lsp.diagnostics', { file_path: 'main.ts' })).diagnostics
  expect((await value('lsp.definition', at)).locations).toEqual([
    { path: 'é b.ts', line: 1, column: 17, text: 'export function twice(n: number) {' },
  ])
  const { locations } = await value('lsp.references', { file_path: 'é b.ts', line: 1, column: 17 })
  expect(locations).toMatchObject([{ path: 'main.ts', line: 1 }, { path: 'main.ts', line: 2 }, { path: 'é b.ts' }])
  expect((await value('lsp.hover', at)).text).toContain('twice(n: number): number')
  expect(await problems()).toEqual([])
  here.write('é b.ts', 'export const twice = (n: number) => String(n)\n')
  expect(await problems()).toMatchObject([{ line: 2, column: 14, severity: 'error', code: '2322' }])
  here.write('new.ts', 'export const made = 1\n')
  await value('write', { file_path: 'main.ts', content: "export { made } from './new'\n" })
  expect(await problems()).toEqual([])

  expect((await value('lsp.hover', { file_path: 'uses.ts', line: 2, column: 1 })).text).not.toContain('hush')
  expect(await verdict('lsp.diagnostics', { file_path: 'keys.ts' })).toBe('ask')
  await expect(value('lsp.diagnostics', { file_path: 'denied.ts' })).rejects.toThrow('deny rule')
  await expect(value('lsp.hover', at)).rejects.toThrow('has 1 line')
  await expect(value('lsp.diagnostics', { file_path: 'tsconfig.json' })).rejects.toThrow('only for .ts')
})

const realServer = join(root, '.language-server/node_modules/.bin/typescript-language-server')

// scripts/install-language-server puts it there.
test.skipIf(!existsSync(realServer))(
  'typescript-language-server sees all files at once, and answers about a clean file twice',
  async () => {
    const ts = { command: realServer, args: ['--stdio'], extensions: ['.ts'], sandbox: false }
    const here = place({
      ...configured({ servers: { ts }, timeoutMs: 20_000 }),
      'tsconfig.json': '{ "compilerOptions": { "strict": true, "lib": ["es5"], "types": [] } }',
      'é b.ts': 'export const twice = (n: number) => n * 2\n',
      'main.ts': "import { twice } from './é b'\nexport const four: number = twice(2)\n",
    })
    const { value } = await guarded(here)
    const users = async () =>
      (await value('lsp.references', { file_path: 'é b.ts', line: 1, symbol: 'twice' })).locations
    const problems = async () => (await value('lsp.diagnostics', { file_path: 'main.ts' })).diagnostics
    expect(await users()).toMatchObject([{ path: 'main.ts' }, { path: 'main.ts' }, { path: 'é b.ts' }])
    expect(await problems()).toEqual([])
    expect(await problems()).toEqual([])
    here.write('é b.ts', 'export const twice = (n: number) => String(n)\n')
    expect(await problems()).toMatchObject([{ line: 2, column: 14, severity: 'error', code: '2322' }])
    here.write('new.ts', "export { twice } from './é b'\n")
    expect(await users()).toContainEqual(expect.objectContaining({ path: 'new.ts' }))
  },
)

/** Scripted: it publishes a file's text as a warning, after a stale list, and exits once on the text "crash". */
const pushing = `
const fs = require('node:fs')
const connection = require(${JSON.stringify(join(modules, 'vscode-jsonrpc/lib/node/main.js'))})
  .createMessageConnection(process.stdin, process.stdout)
const range = { start: { line: 0, character: 0 } }
connection.onRequest('initialize', () => ({ capabilities: { referencesProvider: true } }))
connection.onRequest('textDocument/references', ({ textDocument: { uri } }) =>
  [uri, new URL('.env', uri).href].map((uri) => ({ uri, range })))
connection.onNotification((method, { textDocument: { uri, version, text } = {}, contentChanges }) => {
  const message = text ?? contentChanges?.[0].text
  if (message === 'crash' && !fs.existsSync('crashed')) process.exit(fs.writeFileSync('crashed', ''))
  if (!message) return
  const publish = (params) => connection.sendNotification('textDocument/publishDiagnostics', { uri, ...params })
  publish({ version, diagnostics: [{ range, severity: 2, message }] })
  publish({ version: version - 1, diagnostics: [] })
})
connection.listen()`

test('pushed diagnostics arrive, a crashed server restarts, and a broken one is named', async () => {
  const servers = {
    pushing: { command: process.execPath, args: ['server.cjs'], extensions: ['txt'], sandbox: false },
    broken: { command: 'sh', args: ['-c', 'echo no licence >&2'], extensions: ['md'] },
  }
  const here = place({ ...configured({ servers }), 'server.cjs': pushing, 'a.txt': 'first', 'a.md': '', '.env': 'x' })
  const { value } = await guarded(here)
  const at = { file_path: 'a.txt', line: 1, column: 1 }
  expect((await value('lsp.references', at)).locations).toEqual([{ path: 'a.txt', line: 1, column: 1, text: 'first' }])
  here.write('a.txt', 'crash')
  expect(await value('lsp.diagnostics', { file_path: 'a.txt' })).toEqual({
    diagnostics: [{ line: 1, column: 1, severity: 'warning', message: 'crash' }],
  })
  expect(here.read('crashed')).toBe('')
  await expect(value('lsp.hover', at)).rejects.toThrow('does not offer hover')
  await expect(value('lsp.diagnostics', { file_path: 'a.md' })).rejects.toThrow(/broken exited.*no licence/)
})

test('lsp is offered only with a server, and a silent one times out', async () => {
  const plain = await guarded(place())
  expect(
    plain.harness
      .service('tools')
      .list(plain.agent)
      .filter((tool) => tool.namespace === 'lsp'),
  ).toEqual([])
  const servers = { silent: { command: 'sleep', args: ['100'], extensions: ['md'], sandbox: false } }
  const { value } = await guarded(place({ ...configured({ servers, timeoutMs: 50 }), 'a.md': '' }))
  await expect(value('lsp.diagnostics', { file_path: 'a.md' })).rejects.toThrow('no answer in 50 ms')
})
