import { inspect } from 'node:util'
import { plain } from './plain.ts'

export type Colour =
  'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan' | 'magenta' | 'blue' | 'inverse' | 'italic' | 'underline'

/** Makes text safe for a terminal, and colours it. All untrusted text goes through one of these. */
export type Paint = (text: string, colour?: Colour) => string

export function painter(stream: { isTTY?: boolean }): Paint {
  const tint = tinter(stream)
  return (text, colour) => tint(plain(text), colour)
}

/** Only colours: for text that is safe already, and may hold colours of its own. */
export function tinter(stream: { isTTY?: boolean }): (text: string, colour?: Colour) => string {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env
  const coloured = !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== '0' : stream.isTTY && TERM !== 'dumb')
  return (text, colour) => {
    const codes = coloured && colour && text !== '' ? inspect.colors[colour] : undefined
    return codes ? `\x1b[${codes[0]}m${text}\x1b[${codes[1]}m` : text
  }
}

/** Taken before `protectStdout` sends all other writes to stderr. */
export const writeStdout = process.stdout.write.bind(process.stdout)

export function print(text: string): void {
  writeStdout(`${text}\n`)
}

export function warn(message: string): void {
  process.stderr.write(`${painter(process.stderr)(`dsh: ${message}`, 'yellow')}\n`)
}
