// What a task of a batch costs, here and through Temporal, and how close 10,000 tasks come to Temporal's limits.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Client, Connection } from '@temporalio/client'
import { startTemporal, temporal } from '../scripts/temporal-server.mjs'
import { cli, figure, node, scratch, table, timed } from './measure.mjs'

const place = scratch()
const program = `await tools.write({ file_path: 'a.txt', content: 'x' })`
let batches = 0

function batchFile(count, { hasFolders = true } = {}) {
  const folder = join(place.cwd, `batch-${++batches}`)
  const tasks = Array.from({ length: count }, (_, n) => ({ name: `t${n}`, workspace: `t${n}` }))
  mkdirSync(folder)
  for (const { name } of hasFolders ? tasks : []) mkdirSync(join(folder, name))
  writeFileSync(join(folder, 'batch.yaml'), JSON.stringify({ program, tasks }))
  return join(folder, 'batch.yaml')
}

/** The difference between a large batch and a small one leaves out the time to start. */
async function msPerTask(flags) {
  const times = []
  for (const count of [20, 20, 220]) {
    const file = batchFile(count)
    times.push((await timed(() => node(place, [cli, 'batch', file, ...flags]))).ms)
  }
  return figure((times[2] - times[1]) / 200)
}

const rowOf = async (title, flags) => [
  title,
  await msPerTask([...flags, '--jobs', '1']),
  await msPerTask([...flags, '--jobs', '4']),
]

const rows = [['ms for each task', 'One at a time', 'Four at a time'], await rowOf('Without Temporal', [])]
if (!temporal) {
  table(rows)
  console.log('\nFor the rest, run scripts/install-temporal.')
  process.exit()
}
const server = await startTemporal()
const address = ['--temporal', server.address]
const worker = spawn(process.execPath, [cli, 'worker', ...address], { ...place, stdio: 'ignore' })
process.on('exit', () => worker.kill('SIGKILL'))
table([...rows, await rowOf('With one worker', address)])

// The folders do not exist, so each task ends at once. Its part of the history is the same.
const flood = spawn(process.execPath, [cli, 'batch', batchFile(10_000, { hasFolders: false }), ...address], {
  ...place,
  stdio: 'ignore',
})
const { ms, value } = await timed(() => once(flood, 'exit'))
assert.equal(value[0], 1)
const client = new Client({ connection: await Connection.connect({ address: server.address }) })
const histories = []
for await (const workflow of client.workflow.list()) histories.push(workflow)
assert.ok(histories.every(({ type, status }) => type === 'dshBatch' || status.name === 'COMPLETED'))
const most = (key) => Math.max(...histories.map((history) => history[key] ?? 0))
console.log(`\n10,000 tasks that end at once took ${figure(ms / 1000)} s.`)
console.log(
  `The longest history has ${figure(most('historyLength'))} events, and the largest ${figure(most('historySize') / 1e6)} MB.`,
)
process.exit()
