import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { place, root } from '../../support/place.ts'

const source = (body: string, top = '') => `import { defineTool, z } from 'dsh-code'
${top}
export default defineTool({ name: 'mine', description: 'A tool.', input: z.object({}), async run(_, { progress }) {
${body}
} })`

test('stray errors are reported against their tool, and dsh goes on', async () => {
  const body = `Promise.reject(new Error('floating'))
Promise.reject('no stack')
setTimeout(() => { throw new Error('timer') }, 5)
process.once('SIGUSR2', () => { throw new Error('listener') })
setTimeout(() => process.kill(process.pid, 'SIGUSR2'), 10)
progress('half way')
return 1`
  const here = place({ '.dsh/tools/mine.ts': source(body, `Promise.reject(new Error('at import'))`) })
  const input = 'await tools.mine({}); await new Promise((done) => setTimeout(done, 500)); return "went on"'
  const { code, stdout, stderr } = await here.dsh(['run', '-', '--trust'], { input })
  expect([code, stdout]).toEqual([0, 'went on\n'])
  expect(stderr).toContain('at import\n  at .dsh/tools/mine.ts:2')
  expect(stderr).toContain('Tool mine left a rejection unhandled: floating\n  at .dsh/tools/mine.ts:4')
  expect(stderr).toMatch(/Tool mine left a rejection unhandled: .*no stack/)
  expect(stderr).toContain('Tool mine threw from a callback: timer\n  at .dsh/tools/mine.ts:6')
  expect(stderr).toContain('listener\n  at .dsh/tools/mine.ts:7')
  expect(stderr).toContain('mine: half way')
})

test('a call whose callback threw in place of ending it fails, and does not hang', async () => {
  const here = place({ '.dsh/tools/mine.ts': source(`await new Promise(() => setTimeout(() => JSON.parse('{')))`) })
  const { error } = await here.json(['tools', 'call', 'mine', '--trust'])
  expect(error.message).toMatch(/threw from a callback.*mine.ts:4.*did not return/s)
})

test("in the library, a tool's rejection is a warning, and the host's own still ends the process", () => {
  const here = place()
  const host = here.write(
    'host.mjs',
    `import { boot, defineTool, z } from ${JSON.stringify(join(root, 'dist/index.js'))}
const run = () => void Promise.reject(new Error('of the tool'))
const dsh = await boot({ tools: [defineTool({ name: 'mine', description: '', input: z.object({}), run })] })
console.log((await dsh.run('await tools.mine({}); return "went on"')).value)
Promise.reject(new Error('of the host'))`,
  )
  const options = { cwd: here.cwd, env: here.env(), encoding: 'utf8', timeout: 20_000 }
  const { status, stdout, stderr } = spawnSync(process.execPath, [host], options)
  expect([status, stdout]).toEqual([1, 'went on\n'])
  expect(stderr).toMatch(/Tool mine left a rejection unhandled: of the tool\n {2}at host.mjs:2.*Error: of the host/s)
})

test('tools call tries a tool, and check and doctor fail once it is broken', async () => {
  const here = place()
  await here.dsh(['tools', 'new', 'words'])
  const call = (json: string) => here.dsh(['tools', 'call', 'words', json])
  expect(await here.dsh(['tools', 'check'])).toMatchObject({ code: 1, stdout: expect.stringContaining('--trust') })
  await here.dsh(['trust'])
  expect(await call('{"text": "a b"}')).toMatchObject({ code: 0, stdout: '{\n  "words": 2\n}\n' })
  expect(await call('{"txet": "a"}')).toMatchObject({ code: 1, stderr: expect.stringContaining('Unknown key txet') })
  expect(await call('{text}')).toMatchObject({ code: 2, stderr: expect.stringContaining('not JSON') })
  expect((await here.dsh(['tools', 'check'])).code).toBe(0)

  here.write('.dsh/tools/words.ts', '\nexport default {')
  for (const command of [['tools', 'check'], ['doctor']])
    expect(await here.dsh(command)).toMatchObject({ code: 1, stdout: expect.stringMatching(/✗.*words.ts:2/) })
  expect(await call('{"text": "a b"}')).toMatchObject({ code: 1, stdout: '' })
})

test('the editor files of the first release lose their absolute path, and keep what the user added', async () => {
  const paths = '"paths": { "dsh-code": ["/opt/dsh/dist/types/index.d.ts"] }'
  const here = place({
    '.dsh/tools/tsconfig.json': `{ // mine\n"compilerOptions": { "noUnusedLocals": true, "types": ["*"], ${paths} }, "include": ["."] }`,
    '.dsh/tsconfig.json': '{ "include": ["own"] }',
  })
  await here.dsh(['sdk', '--write'])
  expect(here.read('.dsh/tools/tsconfig.json')).toMatch(/mine.*noUnusedLocals.*"\.\.\/generated\/dsh-code.d.ts"/s)
  expect(here.read('.dsh/tools/tsconfig.json')).not.toContain('/opt')
  expect(here.read('.dsh/tsconfig.json')).toBe('{ "include": ["own"] }')
})
