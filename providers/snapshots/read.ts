import { closeSync, constants, openSync, readdirSync, readSync } from 'node:fs'
import { nativePath, pathFromBytes } from '../../base/path-bytes.ts'

const scratch = Buffer.allocUnsafeSlow(2 ** 16)

/** The first `size` bytes, valid until the next call. It neither follows a link nor waits on a pipe that took the file's place. */
export function readContent(path: string, size: number): Buffer {
  const descriptor = openQuietly(nativePath(path))
  try {
    const bytes = size <= scratch.length ? scratch : Buffer.allocUnsafeSlow(size)
    let length = 0
    while (length < size) {
      const count = readSync(descriptor, bytes, length, size - length, length)
      if (count === 0) break
      length += count
    }
    return bytes.subarray(0, length)
  } finally {
    closeSync(descriptor)
  }
}

/** Updating a file's time of access costs more than reading it. Only the file's owner may skip that. */
function openQuietly(path: string | Buffer): number {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK
  try {
    return openSync(path, flags | (constants.O_NOATIME ?? 0))
  } catch {
    return openSync(path, flags)
  }
}

export function readNames(folder: string): string[] {
  const names = readdirSync(nativePath(folder))
  if (!names.some((name) => name.includes('\uFFFD'))) return names
  return readdirSync(nativePath(folder), 'buffer').map(pathFromBytes)
}
