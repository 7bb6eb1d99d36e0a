// The SDK decodes a command's output as UTF-8, which would spoil any other bytes. So the output crosses in frames:
// lines that hold a mark and then base64. `base64` alone would wait for a full block, so dd hands it each piece as
// it comes.
import { execBash } from '../remote/transport.ts'

const mark = 'dsh-frame:'

/** E2B starts every command in the process group of its own daemon, so setsid gives bash another. */
const wrapper = `
frame() {
  while piece=$(dd bs=64K count=1 status=none | base64 -w0) && [ -n "$piece" ]; do echo "${mark}$piece"; done
}
{ setsid bash --norc "$@" 2>&1 >&3 3>&- | frame >&2 3>&-; } 3>&1 | frame
`

/** The line that runs bash with these arguments, and frames both its outputs. */
export const framedBash = (args: string[]): string => execBash(['-c', wrapper, 'dsh', ...args])

/** Makes a function that takes the pieces of one output, and gives their bytes. What is not in a frame stays as it is. */
export function unframer(): (text: string) => Buffer {
  let unfinished = ''
  return (text) => {
    const lines = (unfinished + text).split('\n')
    unfinished = lines.pop() ?? ''
    return Buffer.concat(lines.map(bytesOf))
  }
}

function bytesOf(line: string): Buffer {
  const at = line.indexOf(mark)
  return at < 0 ? Buffer.from(`${line}\n`) : Buffer.from(line.slice(at + mark.length), 'base64')
}
