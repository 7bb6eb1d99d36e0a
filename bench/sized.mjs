// One kind of work at one size, in a process of its own: node sized.mjs KIND SIZE. Prints its time and peak memory.
import assert from 'node:assert/strict'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { boot, definePlugin, z } from '../dist/index.js'
import { resultOf, scratch, timed } from './measure.mjs'
import { descendants, megabytes } from './processes.mjs'
import { programs, tools } from './workloads.mjs'

const { cwd, home } = scratch()
const readOnly = tools.map((tool) => ({ ...tool, description: '', readOnly: true }))
const expecting = (code, expected) => async (dsh) => assert.deepEqual(await resultOf(dsh, code), expected)

/** Each gives the options of `boot`, and the work. */
const kinds = {
  sequential: (size) => [{ tools: readOnly }, expecting(...programs.sequential(size))],
  parallel: (size) => [{ tools: readOnly }, expecting(...programs.parallel(size))],
  rows: (size) => [{ tools: readOnly }, expecting(...programs.rows(size))],
  tools(size) {
    const many = Array.from({ length: size }, (_, n) => ({
      name: `tool_${n}`,
      description: `Gives ${n}.`,
      input: { type: 'object', properties: { [`key_${n}`]: { type: 'string' } } },
      output: z.number(),
      readOnly: true,
      run: () => n,
    }))
    return [{ tools: many }, expecting(`return await tools.tool_7({ key_7: 'x' })`, 7)]
  },
  files(size) {
    for (let n = 0; n < size; n++) {
      mkdirSync(join(cwd, `src/${n % (size / 20)}`), { recursive: true })
      writeFileSync(join(cwd, `src/${n % (size / 20)}/${n}.txt`), `line ${n}\n`)
    }
    const code = `const { matches } = await tools.grep({ pattern: '^line 7$' })
for (const command of ['echo a > a.txt', 'echo b >> a.txt']) await tools.bash({ command })
return [matches.length, (await tools.read({ file_path: 'a.txt' })).content]`
    return [{}, expecting(code, [1, 'a\nb\n'])]
  },
  edits(size) {
    for (let n = 0; n < size; n++) writeFileSync(join(cwd, `${n}.txt`), 'old')
    const code = `const { paths } = await tools.glob({ pattern: '*.txt' })
return (await Promise.all(paths.map((file_path) => tools.edit({ file_path, old_string: 'old', new_string: 'new' })))).length`
    return [{}, expecting(code, size)]
  },
  variables(size) {
    const names = Array.from({ length: size }, (_, n) => `v${n}`)
    async function work(dsh) {
      await resultOf(dsh, names.map((name) => `const ${name} = { n: 1 }`).join('\n'))
      assert.equal(await resultOf(dsh, `return [${names}].reduce((sum, { n }) => sum + n, 0)`), size)
    }
    return [{}, work]
  },
  steps(size) {
    let steps = 0
    const reply = { text: '', reasoning: '', calls: [], finish: 'stop' }
    const adapter = {
      assertReady() {},
      describe: async () => ({ contextTokens: 16_000 }),
      async stream(_, request) {
        if (request.tools.length === 0) return { ...reply, text: 'A summary.' }
        if (++steps > size) return { ...reply, text: 'Done.' }
        const args = JSON.stringify({ code: `return 'step ${steps} '.repeat(40)` })
        return { ...reply, finish: 'calls', calls: [{ id: '', name: 'run_code', args }] }
      },
    }
    const apply = (ctx) => ctx.llm.register(ctx, 'scripted', adapter)
    const plugins = [definePlugin({ name: 'model', inject: ['llm'], apply })]
    const work = async (dsh) => assert.equal((await dsh.ask('Go on.')).text, 'Done.')
    return [{ model: 'scripted/model', maxSteps: size + 1, plugins }, work]
  },
}

const [options, work] = kinds[process.argv[2]](Number(process.argv[3]))
const dsh = await boot({ cwd, home, ...options })
let peakMb = 0
// A runner that has grown retires after its program, so its peak must be read while it lives.
const measure = () => (peakMb = Math.max(peakMb, megabytes([process.pid, ...descendants(process.pid)], 'VmHWM')))
const sampler = setInterval(measure, 100)
const { ms } = await timed(() => work(dsh))
clearInterval(sampler)
console.log(JSON.stringify({ ms, mb: measure() }))
await dsh.dispose()
