// dsh.run() beside the peers' bare runtimes. They take turns, and every value is checked.
import assert from 'node:assert/strict'
import { execFileSync, fork } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { figure, median, table, verdict } from './measure.mjs'
import { programs } from './workloads.mjs'

const names = ['dsh', 'TanStack', 'UTCP', 'run', 'upstream']
const warmUpRounds = 3
/** Lets what one runtime does after a program end before the next is timed. */
const pauseMs = 25

/** `most` is the target, as a multiple of TanStack's time. A sample is `streak` programs with no pause between. */
const workloads = [
  { title: 'A trivial program', kind: 'trivial', size: 1, most: 0.8, rounds: 41 },
  { title: 'The same, 20 with no pause, each', kind: 'trivial', size: 1, streak: 20, rounds: 7 },
  { title: '1,000 sequential calls', kind: 'sequential', size: 1000, most: 2 },
  { title: '1,000 calls under `Promise.all`', kind: 'parallel', size: 1000, most: 0.7 },
  { title: 'Ten parallel 50 ms calls', kind: 'waiting', size: 10, most: 0.15, rounds: 5 },
  { title: 'A 5 MB string', kind: 'text', size: 5e6, most: 1.2 },
  { title: '5 MB as 50,000 rows', kind: 'rows', size: 50_000, most: 1.2, rounds: 7 },
  { title: 'A sum of 2e7 numbers', kind: 'loop', size: 2e7, most: 1.1, rounds: 7 },
]

function answer(child, message) {
  return new Promise((resolve, reject) => {
    const died = () => reject(new Error(`${child.spawnargs.at(-1)} has died.`))
    child.once('exit', died).once('message', (reply) => {
      child.off('exit', died)
      resolve(reply)
    })
    if (message) child.send(message)
  })
}

let sent = 0

async function sample(child, { kind, size, streak = 1 }) {
  const [code, expected] = programs[kind](size)
  // New text each time, so that no cache can help.
  const codes = Array.from({ length: streak }, () => `const unused = ${sent++}\n${code}`)
  await setTimeout(pauseMs)
  const { ms, values } = await answer(child, codes)
  assert.deepEqual(values, Array(streak).fill(expected), `${child.spawnargs.at(-1)} gave ${JSON.stringify(values)}`)
  return ms
}

if (!existsSync(join(import.meta.dirname, 'node_modules')))
  execFileSync('npm', ['ci', '--no-audit', '--no-fund'], { cwd: import.meta.dirname, stdio: ['ignore', 2, 2] })
const options = { execArgv: ['--no-node-snapshot', '--no-warnings'], env: { PATH: process.env.PATH } }
const children = names.map((name) => fork(join(import.meta.dirname, 'contestant.mjs'), [name], options))
await Promise.all(children.map((child) => answer(child)))

const rows = [['Median ms', ...names, 'dsh ÷ TanStack', 'Target']]
for (const workload of workloads) {
  const { title, most, rounds = 15 } = workload
  const times = names.map(() => [])
  for (let round = 0; round < warmUpRounds + rounds; round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const at = (round + turn) % names.length
      times[at].push(await sample(children[at], workload))
    }
  }
  const medians = times.map((all) => median(all.slice(warmUpRounds)))
  const ratio = medians[names.indexOf('dsh')] / medians[names.indexOf('TanStack')]
  rows.push([title, ...medians.map(figure), ratio.toFixed(2), most ? `${most}, ${verdict(ratio, most)}` : ''])
}
for (const child of children) child.disconnect()
table(rows)
