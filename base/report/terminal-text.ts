import stripAnsi from 'strip-ansi'

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that a terminal acts on
const controlCodes = /\x1b|\r(?!\n)/
// biome-ignore lint/suspicious/noControlCharactersInRegex: titles and links may hold characters that the library does not expect
const titleOrLink = /\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)/g

/** Whether a text has colour codes, or a carriage return that is not part of a line ending. */
export function hasTerminalCodes(text: string): boolean {
  return controlCodes.test(text)
}

/** A command's output as a terminal would leave it: without colours, and with the last frame of a redrawn line. */
export function cleanCommandOutput(text: string, keepsLine: (line: string) => boolean = () => false): string {
  if (!hasTerminalCodes(text)) return text
  return text.replace(/[^\n]+\n?/g, (whole) => {
    const ending = whole.endsWith('\r\n') ? '\r\n' : whole.endsWith('\n') ? '\n' : ''
    const line = whole.slice(0, whole.length - ending.length)
    if (!hasTerminalCodes(line) || keepsLine(line)) return whole
    const frames = stripAnsi(line.replace(titleOrLink, '')).split('\r')
    return (frames.findLast((frame) => frame.trim() !== '') ?? '') + ending
  })
}
