// Reading and editing 1,000 files from one program, beside a plain script that does the same in turn.
import assert from 'node:assert/strict'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { readFile, rename, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { boot } from '../dist/index.js'
import { timeCrossings } from './crossing.mjs'
import { figure, median, resultOf, scratch, table, timed, verdict } from './measure.mjs'

const { cwd, home } = scratch()
const names = Array.from({ length: 1000 }, (_, n) => `d${Math.floor(n / 400)}/e${Math.floor(n / 20)}/f${n}.txt`)
const files = names.map((name) => join(cwd, name))
for (const [n, file] of files.entries()) {
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, `v0 \n${`${names[n]}\n`.repeat(100)}`)
}
const dsh = await boot({ cwd, home })
await resultOf(dsh, `store.set('names', ${JSON.stringify(names)})`)

const inTurn = (call) => resultOf(dsh, `for (const file_path of store.get('names')) await ${call}`)
const atOnce = (call) => resultOf(dsh, `await Promise.all(store.get('names').map((file_path) => ${call}))`)
const read = 'tools.read({ file_path })'
let version = 0
const edit = () => `tools.edit({ file_path, old_string: 'v${version} ', new_string: 'v${++version} ' })`

async function plainReads() {
  for (const file of files) await readFile(file, 'utf8')
}

/** As durable for the file as dsh is, with no log. */
async function plainEdits() {
  for (const file of files) {
    await writeFile(join(cwd, 'part'), await readFile(file, 'utf8'), { flush: true })
    await rename(join(cwd, 'part'), file)
  }
}

const workloads = [
  ['1,000 reads in turn', () => inTurn(read), plainReads, 2],
  ['1,000 reads at once', () => atOnce(read), plainReads, 1],
  ['1,000 edits in turn', () => inTurn(edit()), plainEdits, 2],
  ['1,000 edits at once', () => atOnce(edit()), plainEdits, 1],
]
const rows = [['Median ms', 'dsh', 'Plain script', 'Ratio', 'Target']]
for (const [title, own, plain, most] of workloads) {
  const [ownTimes, plainTimes] = [[], []]
  while (ownTimes.length < (plain === plainReads ? 9 : 5)) {
    plainTimes.push((await timed(plain)).ms)
    ownTimes.push((await timed(own)).ms)
  }
  const ratio = median(ownTimes) / median(plainTimes)
  rows.push([
    title,
    figure(median(ownTimes)),
    figure(median(plainTimes)),
    ratio.toFixed(2),
    `${most}, ${verdict(ratio, most)}`,
  ])
}
for (const file of files) assert.ok(readFileSync(file, 'utf8').startsWith(`v${version} `))
await dsh.dispose()
table(rows)

const crossings = []
while (crossings.length < 9) crossings.push(await timeCrossings(1000))
console.log(`\n1,000 bare crossings to another process and back take ${figure(median(crossings))} ms.`)
