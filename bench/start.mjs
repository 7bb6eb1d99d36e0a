// How long the built command takes to start, beside an empty Node. The commands take turns; the model is scripted.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { cli, figure, median, node, scratch, table, timed, verdict } from './measure.mjs'
import { scriptedModel } from './model.mjs'

const rounds = 21
const place = scratch()
writeFileSync(join(place.cwd, 'a.txt'), 'one line\n')
const model = await scriptedModel()

const whole = (args, expected, input) => async () => {
  const { ms, value } = await timed(() => node(place, args, input))
  assert.match(value, expected)
  return ms
}

async function firstRequest() {
  const started = performance.now()
  await whole([cli, '--base-url', model.url, 'Say done.'], /Done/)()
  return model.requestedMs - started
}

const read = `return (await tools.read({ file_path: 'a.txt' })).content`
const commands = [
  ['`node -e 0`', whole(['-e', '0'], /^$/)],
  ['`dsh --help`', whole([cli, '--help'], /Usage/), 2.5],
  ['Start to the first model request', firstRequest, 6],
  ['`dsh run` of `return 1 + 1`', whole([cli, 'run', '-'], /^2/, 'return 1 + 1'), 9],
  ['`dsh run` of one line that calls a tool', whole([cli, 'run', '-'], /one line/, read), 9],
]

const times = commands.map(() => [])
// The first round fills the caches.
for (let round = 0; round <= rounds; round++)
  for (const [at, [, run]] of commands.entries()) times[at].push(await run())
model.close()
const medians = times.map((all) => median(all.slice(1)))
table([
  ['Command', 'Median ms', '÷ `node -e 0`', 'Target'],
  ...commands.map(([title, , most], at) => {
    const ratio = medians[at] / medians[0]
    return [title, figure(medians[at]), ratio.toFixed(1), most ? `${most}, ${verdict(ratio, most)}` : '']
  }),
])
