// The memory of dsh and all its processes: over 5,000 programs, and after a scripted task. Linux only.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { boot } from '../dist/index.js'
import { cli, figure, node, resultOf, scratch, table, verdict } from './measure.mjs'
import { scriptedModel } from './model.mjs'
import { descendants, megabytes } from './processes.mjs'

const mostMb = 250
const place = scratch()
writeFileSync(join(place.cwd, 'a.txt'), 'one line\n')
const rows = [['MB', 'Resident, summed', 'Shared pages counted once', `Target ${mostMb}`]]

function record(title, own = []) {
  const pids = [...own, ...descendants(process.pid)]
  const resident = megabytes(pids, 'Rss')
  rows.push([title, resident, megabytes(pids, 'Pss'), verdict(resident, mostMb)])
}

async function runMany(title, run, own) {
  for (let count = 1; count <= 5000; count++) {
    assert.equal(await run(`return (await tools.read({ file_path: 'a.txt' })).totalLines + ${count}`), count + 1)
    if (count === 1 || count % 2000 === 1000) record(`${title}, after program ${figure(count)}`, own)
  }
}

// First, while this process holds nothing else.
const dsh = await boot({ cwd: place.cwd, home: place.home })
await runMany('The library', (code) => resultOf(dsh, code), [process.pid])
await dsh.dispose()

const { Client } = await import('@modelcontextprotocol/client')
const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio')
const client = new Client({ name: 'bench', version: '0' })
await client.connect(new StdioClientTransport({ ...place, command: process.execPath, args: [cli, 'mcp', 'serve'] }))
await runMany('`dsh mcp serve`', async (code) => {
  const { content } = await client.callTool({ name: 'run_code', arguments: { code } })
  return Number(content[0].text)
})
await client.close()

const model = await scriptedModel({
  code: `const { content } = await tools.read({ file_path: 'a.txt' })
await tools.write({ file_path: 'b.txt', content })
return (await tools.bash({ command: 'cat b.txt' })).stdout`,
  async beforeAnswer(result) {
    assert.match(result, /one line/)
    await setTimeout(500)
    record('`dsh`, after a task')
  },
})
await node(place, [cli, '--base-url', model.url, 'Copy a.txt.'])
model.close()
table(rows)
