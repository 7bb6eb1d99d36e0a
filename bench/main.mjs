// npm run bench [-- PART...]. Each part runs in a process of its own, and prints a table.
import { spawnSync } from 'node:child_process'
import { availableParallelism, cpus, loadavg } from 'node:os'
import { join } from 'node:path'

const parts = [
  'files',
  'peers',
  'start',
  'memory',
  'scale',
  'shell',
  'disk',
  'long-session',
  'variables',
  'sessions',
  'reload',
  'batch',
]
const wanted = process.argv.length > 2 ? process.argv.slice(2) : parts
const unknown = wanted.find((part) => !parts.includes(part))
if (unknown) {
  console.error(`There is no benchmark ${unknown}. Choose from: ${parts.join(', ')}.`)
  process.exit(2)
}

console.log(`Node ${process.version}, ${availableParallelism()} × ${cpus()[0]?.model}, load ${loadavg()[0].toFixed(1)}`)
for (const part of wanted) {
  console.log(`\n## ${part}\n`)
  const { status } = spawnSync(
    process.execPath,
    [...(part === 'sessions' ? ['--expose-gc'] : []), join(import.meta.dirname, `${part}.mjs`)],
    { stdio: 'inherit' },
  )
  if (status !== 0) process.exitCode = 1
}
