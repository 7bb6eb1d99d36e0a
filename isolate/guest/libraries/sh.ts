// A bundle of its own, loaded when a program first uses `sh`.
import { unsafePlace } from './shell-place.ts'

/** Builds a command from the template's raw text, with each substitution, or each item of an array, as one word. */
export function sh(template: TemplateStringsArray, ...values: unknown[]): string {
  if (!Array.isArray(template?.raw)) throw new TypeError('sh is a tag. Write sh`…`, with no parentheses.')
  const [first = '', ...rest] = template.raw.map(withoutTemplateEscapes)
  let command = first
  // The command with every value left empty, which has the same structure and is quick to read again.
  let outline = first
  rest.forEach((text, index) => {
    const subject = `sh: substitution ${index + 1}`
    const place = unsafePlace(outline)
    if (place) throw new SyntaxError(`${subject} is ${place}`)
    const value = values[index]
    const words = Array.from(Array.isArray(value) ? value : [value], (item) => quoteWord(item, subject))
    command += words.join(' ') + text
    outline += (words.length > 0 ? "''" : '') + text
  })
  return command
}

/** A template cannot hold a backtick or `${` without a backslash before it, so that backslash is not the shell's. */
function withoutTemplateEscapes(raw: string): string {
  return raw.replace(/\\(`|\$\{)|\\[\s\S]/g, (found, escaped?: string) => escaped ?? found)
}

function quoteWord(value: unknown, subject: string): string {
  if (!['string', 'number', 'bigint', 'boolean'].includes(typeof value)) {
    const received = value === undefined || value === null ? value : `a value of type ${typeof value}`
    throw new TypeError(`${subject} must be a string, a number or an array of those, and has ${received}.`)
  }
  const text = String(value)
  if (text.includes('\0')) throw new TypeError(`${subject} has a NUL character, which no command can be given.`)
  return `'${text.replaceAll("'", "'\\''")}'`
}
