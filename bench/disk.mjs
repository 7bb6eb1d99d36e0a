// What many small edits of one large file cost: room in $DSH_HOME, and the memory that an audit of them needs.
import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { cli, figure, node, scratch, table, verdict } from './measure.mjs'

const place = scratch()
const lines = Array.from({ length: 20_000 }, (_, n) => `line ${n} ${randomUUID()} end`)
writeFileSync(join(place.cwd, 'large.txt'), lines.join('\n'))

/** Runs Node, and gives the largest resident size that it reached. */
async function peakMb(args) {
  const file = join(place.cwd, '../peak')
  const report = `process.on('exit', () => fs.writeFileSync(${JSON.stringify(file)}, '' + process.resourceUsage().maxRSS))`
  await node(place, ['--import', `data:text/javascript,import fs from 'node:fs'; ${report}`, ...args])
  return Number(readFileSync(file, 'utf8')) / 1024
}

await node(place, [cli, 'run', '-'], 'return 1')
const withoutEdits = await peakMb([cli, 'audit'])
const edits = `for (let n = 0; n < 18_000; n += 90)
  await tools.edit({ file_path: 'large.txt', old_string: 'line ' + n + ' ', new_string: 'LINE ' + n + ' ' })`
await node(place, [cli, 'run', '-'], edits)
const homeMb = Number.parseInt(execFileSync('du', ['-sk', place.home], { encoding: 'utf8' }), 10) / 1024

const row = (title, mb, most) => [title, figure(mb), most ? `${most}, ${verdict(mb, most)}` : '']
table([
  ['200 one-line edits of a 1 MB file', 'MB', 'Target'],
  row('Size of `$DSH_HOME`', homeMb, 24),
  row('Peak memory of `dsh audit`', await peakMb([cli, 'audit']), 61),
  row('The same with `--json`', await peakMb([cli, 'audit', '--json'])),
  row('`dsh audit` of a session with no edits', withoutEdits),
  row('`node -e 0`', await peakMb(['-e', '0'])),
])
