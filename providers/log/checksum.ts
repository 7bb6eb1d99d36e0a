// A line of the log ends with `,"sum":"1a2b3c4d"}`, the CRC-32 of the bytes before that ending.
import { crc32 } from 'node:zlib'
import type { JsonObject } from '../../seams/json.ts'

const opening = ',"sum":"'
const endingBytes = opening.length + 8 + '"}'.length

function sumOf(data: string | Buffer): string {
  return crc32(data).toString(16).padStart(8, '0')
}

/** Completes a line, given the JSON of an object without its closing brace. */
export function withSum(unclosed: string): string {
  return `${unclosed}${opening}${sumOf(unclosed)}"}\n`
}

/** Whether the line between two offsets matches the sum that was parsed from it. */
export function matchesSum(bytes: Buffer, start: number, end: number, sum: unknown): boolean {
  // An editor may have changed the line endings to CRLF.
  const last = bytes[end - 1] === 13 ? end - 1 : end
  return sum === sumOf(bytes.subarray(start, last - endingBytes))
}

/** A header's sum leaves out the fields that a user may edit to move a session. */
export function sumOfHeader(header: object): string {
  return sumOf(JSON.stringify({ ...header, id: undefined, cwd: undefined, remote: undefined, sum: undefined }))
}

/** Whether a line without a sum has one under a damaged name. */
export function hasMisnamedSum(line: JsonObject): boolean {
  for (const key in line) {
    const value = line[key]
    if (typeof value === 'string' && key !== 'id' && key !== 'preset' && /^[\da-f]{8}$/.test(value)) return true
  }
  return false
}
