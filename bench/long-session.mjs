// Times audit and resume of long sessions through the built command. The model of the task is scripted.
// Each session is recorded for real, and its log is then cut before the last call, as a crash would leave it.
import assert from 'node:assert/strict'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { cli, median, node, scratch, table, timed } from './measure.mjs'
import { scriptedModel } from './model.mjs'

const sizes = [10_000, 100_000]
const rounds = 7

const read = `tools.read({ file_path: 'a.txt' })`
const inTurn = (calls) => `let n = 0\nwhile (n < ${calls}) n += (await ${read}).totalLines\nreturn n`
const inBatches = (calls) =>
  `let n = 0\nwhile (n < ${calls}) n += (await Promise.all(Array.from({ length: 100 }, () => ${read}))).length\nreturn n`

// Each shape records a session, and gives a function that resumes it and checks the result.
const programs = (count, source) => async (dsh, calls) => {
  const code = source(calls / count)
  const { session } = JSON.parse(await dsh(['run', '-', '--json'], code))
  for (let done = 1; done < count; done++) await dsh(['run', '-', '--resume', session], code)
  return async () => assert.equal(JSON.parse(await dsh(['run', '--resume', session, '--json'])).value, calls / count)
}

const models = []
async function task(dsh, calls) {
  let report
  const model = await scriptedModel({ code: inTurn(calls), beforeAnswer: (text) => (report = text) })
  models.push(model)
  await dsh(['--base-url', model.url, 'Count the lines.'])
  return async () => {
    report = ''
    await dsh(['--base-url', model.url, '--continue'])
    assert.match(report, new RegExp(`\\b${calls}\\b`))
  }
}

const shapes = {
  'Ten programs, one call at a time': programs(10, inTurn),
  'One program, 100 calls at a time': programs(1, inBatches),
  'One program, one call at a time': programs(1, inTurn),
  'The same in a task': task,
}

async function record(name, calls) {
  const place = scratch()
  const dsh = (args, input) => node(place, [cli, ...args], input)
  writeFileSync(join(place.cwd, 'a.txt'), 'one line\n')
  const resume = await shapes[name](dsh, calls)
  const folder = join(place.home, 'sessions')
  const file = join(folder, readdirSync(folder)[0])
  const log = readFileSync(file)
  const cut = log.subarray(0, log.lastIndexOf('\n', log.lastIndexOf('"type":"tool/call"')) + 1)
  const commands = [() => dsh(['audit']), () => dsh(['audit', '--json']), resume]
  // Resume syncs the log, and must not pay for writing the benchmark's copy to the disk.
  const reset = () => writeFileSync(file, cut, { flush: true })
  return { name, calls, commands, reset, seconds: commands.map(() => []) }
}

const sessions = []
for (const name of Object.keys(shapes)) for (const calls of sizes) sessions.push(await record(name, calls))
// The sessions take turns, so that a slow minute of the machine does not fall on one of them.
for (let round = 0; round < rounds; round++)
  for (const { commands, reset, seconds } of sessions) {
    reset()
    for (const [at, command] of commands.entries()) seconds[at].push((await timed(command)).ms / 1000)
  }
for (const model of models) model.close()

const cell = (all) => `${median(all).toFixed(2)} (${Math.max(...all).toFixed(2)})`
table([
  ['Median seconds (slowest)', 'Calls', '`audit`', '`audit --json`', 'Resume'],
  ...sessions.map(({ name, calls, seconds }) => [name, calls.toLocaleString('en-US'), ...seconds.map(cell)]),
])
