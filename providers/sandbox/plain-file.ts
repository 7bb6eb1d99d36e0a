import * as fs from 'node:fs'

export const maxBytes = 2 ** 20

/** Reads a file in whose place a command may have put a link or a pipe. */
export function readPlainFile(path: string): Buffer {
  const descriptor = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK)
  try {
    const stat = fs.fstatSync(descriptor)
    if (!stat.isFile() || stat.size > maxBytes) throw new Error('the result is not a file of at most 1 MB')
    return fs.readFileSync(descriptor)
  } finally {
    fs.closeSync(descriptor)
  }
}
