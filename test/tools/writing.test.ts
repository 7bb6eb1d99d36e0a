import { setTimeout } from 'node:timers/promises'
import { type } from 'arktype'
import * as v from 'valibot'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { z as z3 } from 'zod-3'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const head = `import { defineTool, z } from 'dsh-code'\n`
const tool = (name: string, rest = 'run: () => 1') =>
  `defineTool({ name: '${name}', description: 'A tool.', input: z.object({ n: z.number().optional() }), ${rest} })`
const echo = (input, output?) => ({ name: 'echo', description: 'Echoes.', input, output, run: (args) => args })
/** By way of JSON.parse, the arguments get past the check. */
const unchecked = (args: object) => `return tools.echo(JSON.parse(${JSON.stringify(JSON.stringify(args))}))`

test.each([
  ['zod 3', z3.object({ count: z3.number().refine((n) => n > 0), unit: z3.string().default('kg') })],
  [
    'valibot',
    v.object({
      count: v.pipe(
        v.number(),
        v.check((n) => n > 0),
      ),
      unit: v.optional(v.string(), 'kg'),
    }),
  ],
  ['arktype', type({ count: type('number').narrow((n) => n > 0), unit: 'string = "kg"' })],
])('a schema of %s is typed, validated and parsed', async (_, schema) => {
  const { run, warnings, harness, agent } = await open(place(), { tools: [echo(schema, schema)] })
  const tools = harness.service('tools')
  const declared = await tools.declare(tools.list(agent).filter(({ name }) => name === 'echo'))
  expect(declared).toMatch(/count: number.*unit\?: string.*Promise<.*count: number/s)
  expect((await run('return tools.echo({ count: "1" })')).error.kind).toBe('type')
  expect((await run('return tools.echo({ count: -1 })')).error.message).toContain('Bad arguments for echo. count: ')
  expect((await run('return tools.echo({ count: 1 })')).value).toEqual({ count: 1, unit: 'kg' })
  expect(warnings).toEqual([])
})

test('a schema that gives no type still loads, and the warning names the fix', async () => {
  const validate = (value) => (value.ok ? { value } : { issues: [{ message: 'is needed', path: [{ key: 'ok' }] }] })
  const own = echo({ '~standard': { version: 1, vendor: 'own', validate } })
  const { run, warnings } = await open(place(), { tools: [own, { ...echo({ text: z.string() }), name: 'bare' }] })
  expect(warnings).toEqual([
    expect.stringMatching(/input of tool echo is validated, but has no type.*dsh-code/),
    expect.stringMatching(/input of tool bare is not a schema.*z\.object/),
  ])
  expect((await run('return tools.echo({})')).error.message).toContain('ok: is needed.')
  expect((await run('return tools.bare({ a: 1 })')).value).toEqual({ a: 1 })
})

const shapes = (zod) => [
  zod.object({ kind: zod.literal('circle'), radius: zod.number() }),
  zod.object({ kind: zod.literal('box'), width: zod.number(), height: zod.number(), depth: zod.number() }),
]
test.each([
  ['zod', z.discriminatedUnion('kind', shapes(z))],
  ['a plain zod union', z.union(shapes(z))],
  ['zod 3', z3.discriminatedUnion('kind', shapes(z3))],
  [
    'JSON Schema',
    {
      $defs: { box: z.toJSONSchema(shapes(z)[1], { io: 'output' }) },
      oneOf: [z.toJSONSchema(shapes(z)[0]), { $ref: '#/$defs/box' }],
    },
  ],
])('with %s, an error speaks of the branch that the discriminator chose', async (_, schema) => {
  const { run } = await open(place(), {
    tools: [echo(JSON.stringify(schema).includes('$defs') ? JSON.parse(JSON.stringify(schema)) : schema)],
  })
  for (const code of ['return tools.echo({ kind: "box", radius: 1 })', unchecked({ kind: 'box', radius: 1 })]) {
    const { message } = (await run(code)).error
    expect(message).toMatch(/Unknown (argument `|key )radius.*width/s)
    // The check ends its report with the tool's whole signature.
    expect(message.split('\n\n')[0]).not.toContain('circle')
  }
  expect((await run('return tools.echo({ kind: "cube" })')).error.message).toMatch(/"circle".*"box"|"box".*"circle"/)
})

test('a file may export several tools, and *.tool.ts is found in subfolders', async () => {
  const here = place({
    '.dsh/tools/many.ts': `${head}export default [${tool('a')}, ${tool('b')}]\nexport const c = ${tool('c')}\nexport const other = { name: 'x' }`,
    '.dsh/tools/shared.ts': `${head}export const d = ${tool('d')}`,
    '.dsh/tools/again.ts': `export { d as default } from './shared.ts'`,
    '.dsh/tools/deep/er/e.tool.ts': `${head}export default ${tool('e')}`,
    '.dsh/tools/deep/helper.ts': 'throw new Error("not a tool")',
    '.dsh/tools/node_modules/f.tool.ts': `${head}export default ${tool('f')}`,
  })
  const { harness, agent, warnings } = await open(here, { trust: true, profile: 'mcp' })
  const names = () =>
    harness
      .service('tools')
      .list(agent)
      .flatMap(({ added, name }) => (added ? name : []))
      .join('')
  await harness.service('tools').refresh(agent)
  expect([names(), warnings]).toEqual(['abcde', []])
  here.write('.dsh/tools/new/g.tool.ts', `${head}export default ${tool('g')}`)
  await expect.poll(names, { timeout: 5000 }).toBe('abcdeg')
})

test('a throwing tool gives its file, its line and the causes, also after an edit that only moves the line', async () => {
  const source = `${head}export default ${tool('bad', `run() {\nthrow new Error('outer', { cause: new Error('middle', { cause: 'root' }) })\n}`)}`
  const here = place({ '.dsh/tools/é b.ts': source })
  const { run } = await open(here, { trust: true })
  const code = 'return tools.bad({}).catch((error) => error.message)'
  expect((await run(code)).value).toBe('outer\n  at .dsh/tools/é b.ts:3\n  caused by: middle\n  caused by: root')
  here.write('.dsh/tools/é b.ts', `// A comment.\n${source}`)
  expect((await run(code)).value).toContain('é b.ts:4')
})

test('needsApproval works from a file, and the rule that the denial names allows the call', async () => {
  const here = place({
    '.dsh/tools/pay.ts': `${head}export default ${tool('pay', 'needsApproval: ({ n }) => n > 10, run: () => 1')}`,
  })
  const { run } = await open(here, { trust: true })
  expect((await run('return tools.pay({ n: 1 })')).value).toBe(1)
  const { message } = (await run('return tools.pay({ n: 11 })')).error
  here.write('../home/config.yaml', `policy: { config: { allow: [${message.split('policy.config.allow: ')[1]}] } }`)
  expect((await (await open(here, { trust: true })).run('return tools.pay({ n: 11 })')).value).toBe(1)
})

test('a denial names no flag or rule that cannot help', async () => {
  const asking = {
    name: 'asking',
    apply: (ctx) =>
      void ctx.on('tools/pre-execute', (call, next) =>
        call.name === 'write' ? { kind: 'ask', reason: 'Sure?' } : next(),
      ),
  }
  const { run } = await open(place(), { plugins: [asking] })
  for (const path of ['a.txt', '../outside.txt']) {
    const { message } = (await run(`await tools.write({ file_path: '${path}', content: '' })`)).error
    expect(message).toContain('A plugin or hook asked')
    expect(message).not.toMatch(/--mode|policy\.config/)
  }
  const unconfined = await open(place(), { mode: 'read-only', config: { sandbox: { disabled: true } } })
  expect((await unconfined.run(`await tools.bash({ command: 'ls' })`)).error.message).toMatch(/use --mode full-access$/)
})

test("a tool's progress is in the session's status while the call runs", async () => {
  const seen = []
  async function work(_args, { progress }) {
    progress('1 of 2')
    progress('2 of 2')
    seen.push(...controller.status().running)
    void setTimeout(1).then(() => progress('late'))
  }
  const { controller, run } = await open(place(), { tools: [{ ...echo(z.object({})), run: work }] })
  await run('await tools.echo({}); await new Promise((done) => setTimeout(done, 20))')
  expect(seen).toMatchObject([{ kind: 'tool', command: 'echo', tail: '1 of 2\n2 of 2' }])
  expect(controller.status().running).toEqual([])
})
