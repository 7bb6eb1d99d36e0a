// The memory of dsh and all its processes: after a scripted task, and over 5,000 programs. Linux only.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { cli, node, resultOf, scratch, table, verdict } from './measure.mjs'
import { scriptedModel } from './model.mjs'
import { descendants, megabytes } from './processes.mjs'

const mostMb = 250
const place = scratch()
writeFileSync(join(place.cwd, 'a.txt'), 'one line\n')
const rows = [['MB', 'Resident, summed', 'Shared pages counted once', 'Processes', `Target ${mostMb}`]]

function record(title, pids) {
  const [resident, proportional] = [megabytes(pids, 'Rss'), megabytes(pids, 'Pss')]
  if (process.env.BENCH_DEBUG) console.log(pids.map((pid) => megabytes([pid], 'Rss')))
  rows.push([title, resident, proportional, pids.length, verdict(resident, mostMb)])
}

const model = await scriptedModel({
  code: `const { content } = await tools.read({ file_path: 'a.txt' })
await tools.write({ file_path: 'b.txt', content })
return (await tools.bash({ command: 'cat b.txt' })).stdout`,
  async beforeAnswer(result) {
    assert.match(result, /one line/)
    await setTimeout(500)
    record('The command, after a task', descendants(process.pid))
  },
})
await node(place, [cli, '--base-url', model.url, 'Copy a.txt.'])
model.close()

const { boot } = await import('../dist/index.js')
const dsh = await boot({ cwd: place.cwd, home: place.home })
for (let count = 1; count <= 5000; count++) {
  assert.equal(
    await resultOf(dsh, `return (await tools.read({ file_path: 'a.txt' })).totalLines + ${count}`),
    count + 1,
  )
  if (count === 1 || count % 1000 === 0)
    record(`The library, after program ${count.toLocaleString('en-US')}`, [process.pid, ...descendants(process.pid)])
}
await dsh.dispose()
table(rows)
