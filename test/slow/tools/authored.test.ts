import { spawnSync } from 'node:child_process'
import { renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { approveChanges } from '../../../presets/trust.ts'
import { open } from '../../support/harness.ts'
import { hasSandbox, place, root } from '../../support/place.ts'

const source = (name: string, value: string, imports = '') => `import { defineTool, z } from 'dsh-code'
${imports}
export default defineTool({ name: '${name}', description: 'A tool.', input: z.object({}), readOnly: true, run: () => ${value} })`
const importing = {
  '.dsh/tools/rate.ts': source('rate', 'rate', `import { rate } from '../../lib/rate'`),
  'lib/rate.js': 'export const rate = 1',
}
const writeRate = (path = 'lib/rate.js') =>
  `await tools.write({ file_path: '${path}', content: 'export const rate = 2' })`

test('saving, renaming and deleting a file updates the tools unasked, in a folder that did not exist', async () => {
  const here = place({ 'lib/n.ts': 'export default "one"' })
  const { harness, agent } = await open(here, { trust: true, profile: 'mcp' })
  const added = () =>
    harness
      .service('tools')
      .list(agent)
      .filter((tool) => tool.added)
      .map((tool) => `${tool.name} ${tool.run({}, {})}`)
  const file = here.write(
    '.dsh/tools/é b.ts',
    `\uFEFF${source('n', 'n', 'import n from "../../lib/n.ts"').replaceAll('\n', '\r\n')}`,
  )
  await expect.poll(added).toEqual(['n one'])
  here.write('lib/n.ts', 'export default "two"')
  await expect.poll(added).toEqual(['n two'])
  renameSync(file, join(file, '../other.ts'))
  here.write('lib/n.ts', 'export default "three"')
  await expect.poll(added).toEqual(['n three'])
  rmSync(join(here.cwd, '.dsh'), { recursive: true })
  await expect.poll(added).toEqual([])
})

test('a tool that the agent writes is callable in the next step, and announced after the same prefix', async () => {
  const write = `await tools.write({ file_path: '.dsh/tools/hi.ts', content: ${JSON.stringify(source('hi', '"hello"'))} })`
  const { agent, requests } = await open(place(), {
    trust: true,
    mode: 'full-access',
    script: [{ code: write }, { code: 'return tools.hi({})' }, 'Done.'],
  })
  await agent.followup('Go.')
  expect(requests[2].system).toBe(requests[0].system)
  expect(requests[1].messages.at(-1).text).toMatch(/new in the SDK.*hi\(/s)
  expect(requests[2].messages.at(-1).text).toBe('hello')
})

test('a broken edit keeps the last good version and shows file and line; a running program keeps its own', async () => {
  const here = place({
    '../home/tools/v.ts': source('v', 'one', 'import { one } from "./one.ts"'),
    '../home/tools/one.ts': 'export const one = 1',
  })
  const swap = {
    name: 'swap',
    description: '',
    input: {},
    async run() {
      here.write('../home/tools/v.ts', source('v', '2'))
      rmSync(join(here.home, 'tools/one.ts'))
      await harness.service('tools').refresh(agent)
    },
  }
  const { run, warnings, harness, agent } = await open(here, { tools: [swap] })
  expect((await run('await tools.swap({}); return tools.v({})')).value).toBe(1)
  for (const broken of ['\n\nconst = 1', '']) {
    here.write('../home/tools/v.ts', broken)
    expect((await run('return tools.v({})')).value).toBe(2)
  }
  expect(warnings).toEqual([expect.stringMatching(/tools\/v.ts:3:7/), expect.stringMatching(/v.ts is not a tool/)])
})

test("a tool can import the project's packages, which the agent then cannot change unasked", async () => {
  const here = place({
    '.dsh/tools/p.ts': source('p', 'pad + sep', 'import pad from "pad"; import { sep } from "node:path"'),
    'node_modules/pad/package.json': '{ "dependencies": { "deep": "1" } }',
    'node_modules/pad/index.js': 'module.exports = require("deep")',
    'node_modules/deep/index.js': 'module.exports = "x"',
  })
  const { run } = await open(here, { trust: true })
  expect((await run('return tools.p({})')).value).toBe('x/')
  expect((await run(writeRate('node_modules/deep/index.js'))).error.message).toContain('protected')
})

test.each([
  ['a file tool', writeRate()],
  ['a new file that takes the import over', writeRate('lib/rate.ts')],
  ...(hasSandbox ? [['the shell', `await tools.bash({ command: 'echo "export const rate = 2" > lib/rate.js' })`]] : []),
])('a change to an import by %s waits for approval, also after a restart', async (_, change) => {
  const here = place(importing)
  const first = await open(here, { trust: true })
  expect((await first.run(change)).ok).toBe(true)
  expect((await first.run('return tools.rate({})')).value).toBe(1)
  expect(first.warnings.join()).toMatch(/agent changed lib\/rate\.[jt]s.*dsh trust/)
  await first.close()
  const { run, harness } = await open(here, { trust: true })
  expect((await run('return tools.rate({})')).value).toBe(1)
  expect(await approveChanges(harness.environment)).toHaveLength(1)
  expect((await run('return tools.rate({})')).value).toBe(2)
})

test.skipIf(!hasSandbox)('a folder that the agent prepared earlier and then moved into place is held', async () => {
  const { run } = await open(place(importing), { trust: true })
  await run(writeRate('other/rate.js'))
  await setTimeout(30)
  await run(`await tools.bash({ command: 'mv lib old && mv other lib' })`)
  expect((await run('return tools.rate({})')).value).toBe(1)
})

test('an approval covers the version that was shown, and the changes of the user or in full-access need none', async () => {
  const here = place(importing)
  const { ctx, run, agent } = await open(here, { trust: true })
  const diffs: string[] = []
  ctx.on('approval/ask', async ({ diff }) => diffs.push(diff) && { kind: 'once' })
  const load = `await tools.load_changes({ file_path: '.dsh/tools/rate.ts' })`
  await run(writeRate())
  await run(`${load}; await tools.edit({ file_path: 'lib/rate.js', old_string: '2', new_string: '3' })`)
  expect(diffs[0]).toContain('+var rate = 2')
  expect((await run('return tools.rate({})')).value).toBe(1)
  await run(load)
  expect((await run('return tools.rate({})')).value).toBe(3)
  here.write('lib/rate.js', 'export const rate = 4')
  expect((await run('return tools.rate({})')).value).toBe(4)
  agent.mode = 'full-access'
  await run(writeRate())
  expect((await run('return tools.rate({})')).value).toBe(2)
})

test('a change that a killed agent left behind is held too', async () => {
  const here = place(importing)
  const { child, done } = here.start(['run', '-', '--trust'], {
    input: `${writeRate()}; await new Promise((r) => setTimeout(r, 1e6))`,
  })
  await expect.poll(() => here.read('lib/rate.js')).toContain('2')
  child.kill('SIGKILL')
  await done
  expect((await (await open(here, { trust: true })).run('return tools.rate({})')).value).toBe(1)
})

test('plugins and configuration reload between steps, and a bad change leaves the old tree', async () => {
  const plugin = (reason: string) =>
    `export default { name: 'no', apply: (ctx) => ctx.on('tools/guard', (call) => call.name === 'glob' ? '${reason}' : undefined) }`
  const here = place({ 'no.ts': plugin('first'), 'p.yaml': 'no: { use: ./no.ts }' })
  const edits = [
    () => here.write('no.ts', plugin('second')),
    () => here.write('no.ts', `export default { name: 'no', apply() { throw new Error('boom') } }`),
    () => here.write('p.yaml', 'tools: { config: { concurrency: 2 } }'),
    () => {},
  ]
  const { agent, requests, warnings, run } = await open(here, {
    patch: [join(here.cwd, 'p.yaml')],
    async script() {
      edits[requests.length - 1]?.()
      await setTimeout(25)
      return requests.length > edits.length
        ? 'Done.'
        : { code: `return tools.glob({ pattern: '*.yaml' }).catch((e) => e.message)` }
    },
  })
  await agent.followup('Go.')
  const answers = requests
    .at(-1)
    .messages.filter(({ role }) => role === 'tool')
    .map(({ text }) => text)
  expect(answers.join()).toMatch(/first.*second.*second.*p\.yaml/)
  expect(warnings.join()).toContain('boom')
  expect((await run(`await tools.write({ file_path: 'p.yaml', content: '' })`)).error.message).toContain('protected')
})

test('the creator preset writes, mounts and unmounts a plugin and a preset, each with approval', async () => {
  const { ctx, run, harness, agent } = await open(place(), { preset: 'creator' })
  const example = /# Extending dsh.*?```ts\n(.*?)```/s.exec(await harness.service('prompt').assemble(agent))[1]
  const mount = `await tools.plugin_write({ name: 'shout', source: ${JSON.stringify(example)} }); await tools.plugin_mount({ name: 'shout' })`
  expect((await run(mount)).error.message).toContain('needs approval')
  let asked = 0
  ctx.on('approval/ask', async () => ++asked && { kind: 'once' })
  await run(mount)
  expect(
    (await run(`return [await tools.shout({ text: 'a' }), (await tools.plugin_tree({})).rows.at(-1).state]`)).value,
  ).toEqual(['A', 'active'])
  await run(`await tools.plugin_unmount({ name: 'shout' })
    await tools.plugin_write({ kind: 'preset', name: 'calm', source: 'jobs: { disabled: true }' })
    await tools.plugin_mount({ kind: 'preset', name: 'calm' })`)
  expect((await run(`return ['shout', 'job_start', 'bash'].map((name) => name in tools)`)).value).toEqual([
    false,
    false,
    true,
  ])
  expect(asked).toBe(5)
})

test('a scaffolded tool and a program against sdk.d.ts type-check, and the tool runs', async () => {
  const here = place()
  expect((await here.dsh(['tools', 'new', 'words'])).stdout).toBe('.dsh/tools/words.ts\n')
  const faulty = here.write('.dsh/tools/faulty.ts', 'export default 1\n\nthrow new Error("at load")')
  expect((await here.dsh(['sdk', '--write', '--trust'])).stderr).toContain('.dsh/tools/faulty.ts:3: at load')
  rmSync(faulty)
  here.write(
    '.dsh/mine.ts',
    'const { words } = await tools.words({ text: "a b" })\nconsole.log(words.toFixed())\nwords.trim()',
  )
  const errors = (project: string) =>
    spawnSync(join(root, 'node_modules/.bin/tsc'), ['-p', project], { cwd: here.cwd }).stdout.toString()
  expect(errors('.dsh/tools')).toBe('')
  expect(errors('.dsh')).toMatch(/^[^\n]*mine.ts\(3,7\)[^\n]*\n$/)
  expect((await (await open(here, { trust: true })).run('return tools.words({ text: "a b" })')).value).toEqual({
    words: 2,
  })
})

test('a tool file may be CommonJS', async () => {
  const tool = source('old', '7').replace(/import (.*) from (.*)/, 'const $1 = require($2)')
  const here = place({ '.dsh/tools/old.js': tool.replace('export default', 'module.exports =') })
  const { run } = await open(here, { trust: true })
  expect((await run('return tools.old({})')).value).toBe(7)
})
