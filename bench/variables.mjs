// What lasting variables cost over 1,000 programs of one session, through the library. Linux only.
import assert from 'node:assert/strict'
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { boot } from '../dist/index.js'
import { figure, median, resultOf, scratch, table, timed } from './measure.mjs'
import { descendants, megabytes } from './processes.mjs'

const programs = 1000
// Every program also declares a megabyte under a name of its own, which no other program takes.
const big = (n) => `const big${n} = String(${n}).padEnd(1e6, 'x')`
const shapes = {
  'Takes none': (n) => `${big(n)}\nreturn ${n}`,
  'Takes and changes a counter': (n) => `${big(n)}\nreturn ++counter`,
}

function megabytesOnDisk(folder) {
  const sizes = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, name)).size)
  return sizes.reduce((sum, size) => sum + size, 0) / 2 ** 20
}

setFlagsFromString('--expose-gc')
const collectGarbage = runInNewContext('gc')

function memory() {
  collectGarbage()
  const resident = megabytes([process.pid, ...descendants(process.pid)], 'Rss')
  return `${resident} (${figure(process.memoryUsage().heapUsed / 2 ** 20)})`
}

const rows = [['Each program', 'Median ms', 'MB (heap) after 100', 'After 500', 'After 1,000', 'Log, MB']]
for (const [name, source] of Object.entries(shapes)) {
  const { cwd, home } = scratch()
  const dsh = await boot({ cwd, home })
  await resultOf(dsh, 'let counter = 0')
  const times = []
  const resident = []
  for (let n = 1; n <= programs; n++) {
    const { ms, value } = await timed(() => resultOf(dsh, source(n)))
    assert.equal(value, n)
    times.push(ms)
    if ([100, 500, programs].includes(n)) resident.push(memory())
  }
  const logMb = megabytesOnDisk(home)
  assert.equal(await resultOf(dsh, 'return big1.length'), 1e6)
  await dsh.dispose()
  rows.push([name, figure(median(times)), ...resident, figure(logMb)])
}
table(rows)
