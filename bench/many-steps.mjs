// Time per step in a long conversation on a small window. The model is scripted, and every step runs a program.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { boot, definePlugin } from '../dist/index.js'

const steps = Number(process.argv[2] ?? 1000)
const marks = []
let summaries = 0
const reply = { text: '', reasoning: '', calls: [], finish: 'stop' }
const adapter = {
  assertReady() {},
  describe: async () => ({ contextTokens: 8000 }),
  async stream(_, { tools }) {
    if (tools.length === 0) return { ...reply, text: `Summary ${++summaries}.` }
    if (marks.push(performance.now()) > steps) return { ...reply, text: 'Done.' }
    const args = JSON.stringify({ code: `return 'step ${marks.length} '.repeat(40)` })
    return { ...reply, finish: 'calls', calls: [{ id: '', name: 'run_code', args }] }
  },
}
const model = definePlugin({
  name: 'model',
  inject: ['llm'],
  apply: (ctx) => ctx.llm.register(ctx, 'scripted', adapter),
})
const cwd = mkdtempSync(join(tmpdir(), 'dsh-bench-'))
const dsh = await boot({ cwd, home: join(cwd, 'home'), model: 'scripted/model', maxSteps: steps + 1, plugins: [model] })
await dsh.ask('Go on.')
await dsh.dispose()
rmSync(cwd, { recursive: true })
const tenth = steps / 10
const times = Array.from({ length: 10 }, (_, at) => ((marks[(at + 1) * tenth] - marks[at * tenth]) / tenth).toFixed(1))
console.log(`${steps} steps, ${summaries} summaries. ms a step, by tenths: ${times.join(' ')}`)
