import fs from 'node:fs'
import { setImmediate } from 'node:timers/promises'
import { codeOf } from '../../kernel/error.ts'
import { writeStdout } from '../render/style.ts'

// Taken before `protectStdout` sends its writes to stderr.
const { writeSync } = fs

/**
 * Keeps a failed write from ending the work. The returned function waits until all output is out, and gives the error
 * by which some of stdout was lost. A reader such as `head` that closes the pipe early has lost nothing that it wanted.
 */
export function watchOutput(): () => Promise<Error | undefined> {
  const { stdout, stderr } = process
  let lost: Error | undefined
  stderr.on('error', () => {})
  stdout.on('error', (error) => {
    if (codeOf(error) !== 'EPIPE' && codeOf(error) !== 'ECONNRESET') lost ??= error
  })
  if (fs.fstatSync(1).isFile()) stdout._write = writeWhole
  return async () => {
    const writers = [writeStdout, stderr.write.bind(stderr)]
    await Promise.all(writers.map((write) => new Promise((flushed) => write('', flushed))))
    await setImmediate()
    return lost
  }
}

/** Node's own stream for a file takes a partial write, as when the disk fills up, for a whole one. */
function writeWhole(chunk: Buffer, _encoding: string, done: (error?: Error) => void): void {
  try {
    for (let written = 0; written < chunk.length; ) written += writeSync(1, chunk, written)
  } catch (error) {
    done(error as Error)
    return
  }
  done()
}
