// Times audit and resume of long sessions through the built command.
// Each session is recorded for real, and its log is then cut before the last call, as a crash would leave it.
import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { cli, median, node, scratch, table, timed } from './measure.mjs'

const sizes = [10_000, 100_000]
const repeats = 3

const read = `tools.read({ file_path: 'a.txt' })`
const inTurn = (calls) => `let n = 0\nwhile (n < ${calls}) n += (await ${read}).totalLines\nreturn n`
const inBatches = (calls) =>
  `let n = 0\nwhile (n < ${calls}) n += (await Promise.all(Array.from({ length: 100 }, () => ${read}))).length\nreturn n`
const shapes = {
  'Ten programs, one call at a time': { programs: 10, source: inTurn },
  'One program, 100 calls at a time': { programs: 1, source: inBatches },
  'One program, one call at a time': { programs: 1, source: inTurn },
}

async function measure({ programs, source }, calls) {
  const place = scratch()
  const dsh = (args, input) => node(place, [cli, ...args], input)
  writeFileSync(join(place.cwd, 'a.txt'), 'one line\n')
  const each = calls / programs
  const { session } = JSON.parse(await dsh(['run', '-', '--json'], source(each)))
  for (let count = 1; count < programs; count++) await dsh(['run', '-', '--resume', session], source(each))
  const file = join(place.home, 'sessions', `${session}.jsonl`)
  const log = readFileSync(file)
  const cut = log.subarray(0, log.lastIndexOf('\n', log.lastIndexOf('"type":"tool/call"')) + 1)
  const times = [[], [], []]
  for (let count = 0; count < repeats; count++) {
    times[0].push(await timed(() => dsh(['audit'])))
    times[1].push(await timed(() => dsh(['audit', '--json'])))
    writeFileSync(file, cut)
    times[2].push(await timed(() => dsh(['run', '--resume', session, '--json'])))
    assert.equal(JSON.parse(times[2][count].value).value, each)
  }
  return times.map((runs) => (median(runs.map(({ ms }) => ms)) / 1000).toFixed(2))
}

const rows = [['Median seconds', 'Calls', '`audit`', '`audit --json`', 'Resume']]
for (const [name, shape] of Object.entries(shapes))
  for (const calls of sizes) rows.push([name, calls.toLocaleString('en-US'), ...(await measure(shape, calls))])
table(rows)
