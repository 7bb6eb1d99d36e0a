// What 50 open sessions of the library cost.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { boot } from '../dist/index.js'

const count = 50
const cwd = mkdtempSync(join(tmpdir(), 'dsh-bench-'))
const dsh = await boot({ cwd, home: join(cwd, '.home') })
const program = 'return (await tools.glob({ pattern: "*" })).paths.length'

/** The resident memory of this process and its children, and how many of those are runners. */
function measure() {
  const rows = execFileSync('ps', ['-o', 'rss=,args=', '--ppid', String(process.pid)], { encoding: 'utf8' })
    .trim()
    .split('\n')
  const childrenKb = rows.reduce((sum, row) => sum + Number.parseInt(row, 10), 0)
  return {
    mb: process.memoryUsage.rss() / 2 ** 20 + childrenKb / 1024,
    runners: rows.filter((row) => row.includes('runner.js')).length,
  }
}

async function idle() {
  await new Promise((resolve) => setTimeout(resolve, 1000))
  globalThis.gc?.()
  return measure()
}

await dsh.run(program)
const before = await idle()
const sessions = []
for (let opened = 0; opened < count; opened++) sessions.push(await dsh.open())
let mostRunners = 0
const sampler = setInterval(() => {
  mostRunners = Math.max(mostRunners, measure().runners)
}, 100)
const outcomes = await Promise.all(sessions.map((session) => session.run(program)))
clearInterval(sampler)
if (!outcomes.every(({ ok }) => ok)) throw new Error('A program failed.')
const after = await idle()
console.log(`Each idle session adds ${((after.mb - before.mb) / count).toFixed(1)} MB.`)
console.log(`Runners: at most ${mostRunners} while all ran a program at once, and ${after.runners} when idle.`)
await dsh.dispose()
rmSync(cwd, { recursive: true })
