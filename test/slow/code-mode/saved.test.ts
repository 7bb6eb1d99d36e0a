import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { CallTree } from '../../../base/call-tree.ts'
import { auditOf } from '../../../session/views/audit.ts'
import { open } from '../../support/harness.ts'
import { place, root } from '../../support/place.ts'

const input = {
  type: 'object',
  properties: { path: { type: 'string' } },
  required: ['path'],
  additionalProperties: false,
}
const save = (fields: object) =>
  `return tools.save_tool(${JSON.stringify({ name: 'touch', description: 'Makes */ a\n// ---\nfile.', input, ...fields })})`
const code = `const { created } = await tools.write({ file_path: args.path, content: '' })\nreturn created`

test('a saved program is a typed tool in later sessions, with no rights of its own and its calls in the audit', async () => {
  const here = place()
  const { value } = await (await open(here)).run(save({ code, output: { type: 'boolean' } }))
  expect(readFileSync(value.path, 'utf8').endsWith(code)).toBe(true)

  const { run, agent, harness } = await open(here)
  expect((await run(`return tools.touch({ path: 'a' })`)).value).toBe(true)
  const { roots } = new CallTree(agent.session.read())
  expect(auditOf('', roots).programs[0].calls).toMatchObject([
    { tool: 'touch', code, calls: [{ tool: 'write', line: 1 }] },
  ])
  expect(await harness.service('programs').replay(roots[0].children[0], new AbortController().signal)).toEqual({
    status: 'same',
  })
  expect((await run(`return tools.touch({ file: 'a' })`)).error.kind).toBe('type')
  agent.mode = 'read-only'
  expect((await run(`return tools.touch({ path: 'b' })`)).error.message).toMatch(/its line 1.*read-only/s)
  expect(Object.keys(here.tree())).toEqual(['a'])
})

test('a function gets the arguments too, and a faulty program, schema or name is not saved', async () => {
  const { run } = await open(place())
  expect((await run(save({ code: 'return tools.reed({ file_path: args.path })' }))).error.message).toMatch(
    /refused.*read/s,
  )
  expect((await run(save({ code: 'return args.paht.length' }))).error.message).toMatch(/refused.*path/s)
  expect((await run(save({ code, input: { path: 'string' } }))).error.message).toContain('input is not a JSON Schema')
  expect((await run(save({ code, name: 'read' }))).error.message).toContain('taken')
  expect((await run(`return 'touch' in tools`)).value).toBe(false)
  await run(save({ code: 'async ({ path }) => path' }))
  expect((await run(`return tools.touch({ path: 'p' })`)).value).toBe('p')
})

test('a saved program that was killed resumes inside itself', async () => {
  const here = place()
  const steps = `await tools.bash({ command: 'echo 1 >> n' }); console.log('half'); await new Promise((r) => setTimeout(r, 800)); await tools.bash({ command: 'echo 2 >> n' })`
  await (await open(here)).run(save({ code: steps }))
  const { child, done } = here.start(['run', '-', '--mode', 'full-access'], {
    input: `await tools.touch({ path: '' }); return 'end'`,
  })
  const { harness } = await open(here)
  const sessions = harness.service('sessions')
  await expect
    .poll(() => sessions.read(sessions.resolve()).events.some(({ type }) => type === 'program/output'))
    .toBe(true)
  child.kill('SIGKILL')
  await done
  expect((await here.json(['run', '--resume', '--mode', 'full-access'])).value).toBe('end')
  expect(here.read('n')).toBe('1\n2\n')
})

test('the examples work: a tool, a saved program and a policy plugin', async () => {
  const example = (name: string) => readFileSync(join(root, 'examples', name))
  const files = {
    '.dsh/tools/count_lines.ts': example('tools/count_lines.ts'),
    '.dsh/programs/rename_symbol.ts': example('programs/rename_symbol.ts'),
    '.dsh/write-limit.ts': example('plugins/write-limit.ts'),
    '.dsh/config.yaml': 'write-limit: { use: ./write-limit.ts, config: { files: 2 } }',
  }
  const { run } = await open(place(files, join(root, 'examples/shop')), { trust: true })
  expect((await run(`return tools.count_lines({ pattern: 'src/*.js' })`)).value).toEqual({ files: 2, lines: 9 })
  expect((await run(`return tools.rename_symbol({ from: 'quantity', to: 'count' })`)).error.message).toContain(
    'at most 2 files',
  )
  expect((await run(`return tools.rename_symbol({ from: 'price', to: 'cost' })`)).value).toContain('src/total.js')
})
