/** The text that a `parse` was given, without a byte-order mark. */
export function textToParse(format: string, text: unknown): string {
  if (typeof text === 'string') return text.replace(/^\uFEFF/, '')
  const received = text === null ? 'null' : typeof text
  throw new TypeError(`${format}.parse needs a string, and received ${received}. Of a file, pass its content.`)
}

export function malformed(format: string, line: number, reason: string): SyntaxError {
  return new SyntaxError(`Invalid ${format} at line ${line}: ${reason}`)
}
