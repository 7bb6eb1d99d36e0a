// A file's name is any bytes, and need not be UTF-8. In a string, each byte that is not part of a UTF-8 character
// stands as a lone surrogate: 0xE9 as U+DCE9. No real name decodes to one, and JSON keeps it, so nothing is lost.
import { isUtf8 } from 'node:buffer'

const escapeBase = 0xdc00

/** The string for a path or a link's target, as the log holds it. */
export function pathFromBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString()
  let path = ''
  for (let start = 0; start < bytes.length; ) {
    const length = [1, 2, 3, 4].find((count) => isUtf8(bytes.subarray(start, start + count)))
    if (length) path += bytes.toString('utf8', start, start + length)
    else path += String.fromCharCode(escapeBase + bytes.readUInt8(start))
    start += length ?? 1
  }
  return path
}

export function pathToBytes(path: string): Buffer {
  const parts = path.split(/([\udc80-\udcff])/u)
  return Buffer.concat(
    parts.map((part, index) => (index % 2 === 0 ? Buffer.from(part) : Buffer.of(part.charCodeAt(0) - escapeBase))),
  )
}

/** What to give `node:fs` for a path: the string itself, unless it stands for bytes that are not UTF-8. */
export function nativePath(path: string): string | Buffer {
  return path.isWellFormed() ? path : pathToBytes(path)
}

export { printablePath } from './printable-path.ts'
