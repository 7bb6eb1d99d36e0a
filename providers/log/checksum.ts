// A line of the log ends with `,"sum":"1a2b3c4d"}`, the CRC-32 of the bytes before that ending.
import { crc32 } from 'node:zlib'
import type { JsonObject } from '../../seams/json.ts'

const opening = ',"sum":"'
const closing = '"}'
const endingLength = opening.length + 8 + closing.length

function sumOf(text: string): string {
  return crc32(text).toString(16).padStart(8, '0')
}

/** Completes a line, given the JSON of an object without its closing brace. */
export function withSum(unclosed: string): string {
  return `${unclosed}${opening}${sumOf(unclosed)}${closing}\n`
}

/** The JSON of a line with its sum taken out, or nothing unless the line ends with a sum that matches. */
export function withoutSum(line: string): string | undefined {
  // An editor may have changed the line endings to CRLF.
  const end = line.endsWith('\r') ? line.length - 1 : line.length
  const start = end - endingLength
  if (!line.startsWith(opening, start) || !line.endsWith(closing, end)) return undefined
  const unclosed = line.slice(0, start)
  const sum = line.slice(start + opening.length, end - closing.length)
  return Number(`0x${sum}`) === crc32(unclosed) ? `${unclosed}}` : undefined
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
