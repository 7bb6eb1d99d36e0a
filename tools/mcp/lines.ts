import type { Readable } from 'node:stream'

export const maxMessageMb = 128
export const messageTooLarge = `It sent a message of more than ${maxMessageMb} MB, and was disconnected.`

/**
 * Calls `onLine` with each line of a stream, where only a line feed ends a line. Node's `readline` will not do for a
 * protocol: it also splits at U+2028 and U+2029, which JSON allows inside a string. A line that is too long ends the
 * stream.
 */
export function readLines(stream: Readable, onLine: (line: string) => void, onTooLong: () => void): void {
  let unfinished = ''
  stream.setEncoding('utf8').on('data', (text: string) => {
    // Only the new text is searched, so that a long line is not scanned again for each chunk.
    const lines = text.split('\n')
    lines[0] = unfinished + lines[0]
    unfinished = lines.pop() ?? ''
    for (const line of lines) onLine(line)
    if (unfinished.length <= maxMessageMb * 2 ** 20) return
    unfinished = ''
    stream.destroy()
    onTooLong()
  })
  stream.on('end', () => {
    if (unfinished) onLine(unfinished)
  })
}
