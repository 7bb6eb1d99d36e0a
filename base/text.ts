/** The start of a text on one line, never ending in half a character. */
export function brief(text: string, length = 80): string {
  const line = text
    .slice(0, length * 4)
    .replace(/\s+/g, ' ')
    .trim()
  if (line.length <= length && text.length <= length * 4) return line
  return `${wholeCharacters(line.slice(0, length - 1))}…`
}

/** Keeps the start and the end of a long text. `gap` words what is missing, given its length. */
export function cutMiddle(text: string, length: number, gap: (missing: number) => string): string {
  if (text.length <= length) return text
  const head = wholeCharacters(text.slice(0, Math.ceil(length * 0.7)))
  const tail = wholeCharacters(text.slice(text.length - Math.floor(length * 0.3)))
  return `${head}\n${gap(text.length - head.length - tail.length)}\n${tail}`
}

function wholeCharacters(slice: string): string {
  return slice.replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '')
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`
}

/** The text of a line, counted from 1. */
export function lineOf(source: string, line: number): string {
  return source.split('\n', line)[line - 1]?.trim() ?? ''
}

/** Orders by code unit, so that the order is the same in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0
}
