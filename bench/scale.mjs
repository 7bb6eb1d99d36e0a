// Time and peak memory at one size and at ten times that size. Linux only.
import { join } from 'node:path'
import { figure, median, node, scratch, table } from './measure.mjs'

const repeats = 3
const place = scratch()
const cases = [
  ['Sequential calls', 'sequential', 10_000],
  ['Calls under `Promise.all`', 'parallel', 5000],
  ['Tools, with no SDK cached', 'tools', 700],
  ['Rows in one result, 100 bytes each', 'rows', 30_000],
  ['Steps of a scripted session', 'steps', 300],
  ['Files that one program edits', 'edits', 1000],
  ['Variables, taken by a later program', 'variables', 300],
  ['Files, for a search and two commands', 'files', 2000],
]

async function measure(kind, size) {
  const runs = []
  while (runs.length < repeats)
    runs.push(JSON.parse(await node(place, [join(import.meta.dirname, 'sized.mjs'), kind, String(size)])))
  return { ms: median(runs.map(({ ms }) => ms)), mb: median(runs.map(({ mb }) => mb)) }
}

const rows = [['Work', 'Size', 'ms', 'at 10×', 'Growth', 'Peak MB', 'at 10×', 'Growth']]
for (const [title, kind, size] of cases) {
  const [small, large] = [await measure(kind, size), await measure(kind, size * 10)]
  const cells = (key) => [figure(small[key]), figure(large[key]), `${(large[key] / small[key]).toFixed(1)}×`]
  rows.push([title, figure(size), ...cells('ms'), ...cells('mb')])
}
table(rows)
