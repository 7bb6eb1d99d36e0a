// The least that a call in turn can cost: a short message to another process and back, as dsh's host and runner send it.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { timed } from './measure.mjs'

const echo = `const { readSync, writeSync } = require('node:fs')
const buffer = Buffer.alloc(256)
for (let size; (size = readSync(0, buffer)) > 0; ) writeSync(1, buffer, 0, size)`

/** Gives the milliseconds that this many round trips take. */
export async function timeCrossings(count) {
  const child = spawn(process.execPath, ['-e', echo], { env: {} })
  const message = Buffer.alloc(40)
  const cross = () =>
    new Promise((done) => {
      let left = count
      const answer = () => (--left > 0 ? child.stdin.write(message) : done(child.stdout.off('data', answer)))
      child.stdout.on('data', answer)
      child.stdin.write(message)
    })
  await cross()
  const { ms } = await timed(cross)
  child.stdin.end()
  await once(child, 'exit')
  return ms
}
