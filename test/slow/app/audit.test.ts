import { spawn } from '@lydell/node-pty'
import { expect, onTestFinished, test } from 'vitest'
import { auditText } from '../../../app/render/audit.ts'
import { CallTree } from '../../../base/call-tree.ts'
import { auditOf } from '../../../session/views/audit.ts'
import { open } from '../../support/harness.ts'
import { cli, engines, place } from '../../support/place.ts'

const files = { 'a.txt': 'one\n', 'sub/b é.txt': 'two\n' }
const copying = `const seen: string[] = []
async function copy(from: string) {
  const { content } = await tools.read({ file_path: from })
  await tools.write({ file_path: from + '.bak', content })
}
for (const name of ['a.txt', 'sub/b é.txt']) {
  await copy(name)
  seen.push(name)
}
for (let tries = 0; tries < 2; tries++) await tools.read({ file_path: 'gone' }).catch(() => {})`

test.each(engines)('--step gives the variables in loops and nested functions, on %s', async (engine) => {
  const at = place(files)
  await (await open(at, { engine })).run(copying)
  const [inner, loop] = await Promise.all(['4', '6'].map((step) => at.json(['audit', '--step', step])))
  expect(inner).toMatchObject({ line: 4, tool: 'write', changes: [{ diff: expect.stringContaining('+two') }] })
  expect(inner.variables).toEqual({ seen: "[ 'a.txt' ]", from: "'sub/b é.txt'", content: "'two\\n'" })
  expect(loop.variables).toEqual({ seen: "[ 'a.txt', 'sub/b é.txt' ]", tries: '1' })
})

test('filters keep the steps of the whole session, and a step past the end is refused', async () => {
  const at = place(files)
  await (await open(at)).run(copying)
  const steps = async (...flags) => (await at.json(['audit', ...flags])).programs[0].calls.map(({ step }) => step)
  const [byTool, byStatus, byPath, past] = await Promise.all([
    steps('--tool', 'wr*'),
    steps('--status', 'error'),
    steps('--path', 'sub'),
    at.dsh(['audit', '--step', '7']),
  ])
  expect({ byTool, byStatus, byPath }).toEqual({ byTool: [2, 4], byStatus: [5, 6], byPath: [3, 4] })
  expect(past).toMatchObject({ code: 2, stderr: expect.stringContaining('has 6 calls') })
})

test('a loop of 5,000 calls folds, keeps its failure in sight, and opens', async () => {
  const { run, agent, id } = await open(place(files))
  await run(`await Promise.allSettled(['a.txt', 'gone'].map((file_path) => tools.read({ file_path })))`)
  const [program] = new CallTree(agent.session.read()).roots
  const children = Array.from({ length: 5000 }, (_, index) => program.children[index === 2500 ? 1 : 0])
  const audit = auditOf(id, [{ ...program, children }])
  const [folded, all] = [false, true].map((all) => auditText(audit, [], { paint: (text) => text, all }))
  expect(folded).toContain('5,000 calls, #1 to #5000: 4,999 read ok, 1 read error')
  expect(folded.match(/#\d+ read/g)).toEqual(['#1 read', '#2 read', '#2501 read', '#5000 read'])
  expect(all.match(/#\d+ read/g)).toHaveLength(5000)
})

test('arrow keys step at a terminal, which no control sequence of a tool or a program reaches', async () => {
  const hostile = '\x1b]0;title\x07\x1b[5m\x9b5m'
  const at = place({ 'a.txt': hostile })
  await (await open(at)).run(`// ${hostile}
const { content } = await tools.read({ file_path: 'a.txt' })
await tools.write({ file_path: content, content })
console.log(content)
throw new Error(content)`)
  const listing = at.dsh(['audit'])
  const terminal = spawn(process.execPath, [cli, 'audit', '--step', '1'], { cwd: at.cwd, env: at.env(), rows: 50 })
  onTestFinished(() => terminal.kill())
  let output = ''
  terminal.onData((text) => {
    output += text
  })
  const exited = new Promise((resolve) => terminal.onExit(resolve))
  const shows = (text) => expect.poll(() => output.split('\x1b[2J').at(-1)).toContain(text)
  await shows('Step 1 of 2: read')
  terminal.write('\x1b[C')
  await shows('Step 2 of 2: write')
  await shows('content = ')
  terminal.write('\x1b[D')
  await shows('Step 1 of 2: read')
  terminal.write('q')
  expect(await exited).toMatchObject({ exitCode: 0 })
  await expect.poll(() => output).toContain('\x1b[?25h\x1b[?1049l')
  const { stdout } = await listing
  expect(stdout).toContain('\\x1b]0;title\\x07')
  for (const sequence of ['\x1b]0', '\x07', '\x1b[5m', '\x9b']) expect(output + stdout).not.toContain(sequence)
})

test('a write that a post-execute hook then fails still shows its diff', async () => {
  const here = place({ 'a.txt': 'old' })
  const dsh = await open(here)
  dsh.ctx.on('tools/post-execute', ({ call }, next) =>
    call.name === 'write' ? Promise.reject(new Error('no')) : next(),
  )
  await dsh.run(`await tools.write({ file_path: 'a.txt', content: 'new' })`)
  await dsh.close()
  expect(here.read('a.txt')).toBe('new')
  expect((await here.json(['audit'])).programs[0].calls).toMatchObject([
    { error: { code: 'hook-failed' }, changes: [{ path: 'a.txt' }] },
  ])
})
