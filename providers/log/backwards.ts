import { closeSync, fstatSync, openSync, readSync } from 'node:fs'

/** Reads a file from its end, in blocks of whole lines. The buffer is reused, so a block is valid only until the next. */
export function* readBackwards(file: string, runBytes = 1 << 18): Generator<Buffer> {
  const descriptor = openSync(file, 'r')
  try {
    let buffer = Buffer.allocUnsafe(runBytes)
    for (let end = fstatSync(descriptor).size; end > 0; ) {
      const start = Math.max(0, end - buffer.length)
      const bytes = buffer.subarray(0, readSync(descriptor, buffer, 0, end - start, start))
      const partial = start === 0 ? 0 : bytes.indexOf(10) + 1 || end - start
      if (start + partial === end) buffer = Buffer.allocUnsafe(2 * buffer.length)
      else yield bytes.subarray(partial)
      end = start + partial
    }
  } finally {
    closeSync(descriptor)
  }
}
