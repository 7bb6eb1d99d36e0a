// How a value is laid out for a reader.
//
// The value is compact JSON, except that no string is ever escaped, so that a model can copy source code from it
// exactly. A short string with quotes or backslashes stands between « and ». One with several lines follows the JSON,
// under its path and inside a fence that it does not contain. `{ path: 'a.js', content: 'one\ntwo\n' }` becomes:
//
//   {"path":"a.js","content":<below>}
//   content:
//   ```
//   one
//   two
//   ```
import type { Json } from '../../seams/json.ts'
import { formatPath } from '../json.ts'

/** A piece of a text for a model. Only the body can be cut, and each body gets its fair share of the room. */
export interface Section {
  head: string
  body: string
  foot: string
  /** The body is compact JSON, whose one long line is no sign of minified code. */
  isJson?: boolean
}

export type CleanText = (text: string) => string

/** A longer string is set apart even if it has one line, so that cutting it leaves the JSON around it whole. */
const inlineChars = 1000
/** A list or an object with more members is cut as one part. In a smaller one, each large member is a part. */
const manyMembers = 20
const maxDepth = 50

export const plainSection = (body: string): Section => ({ head: '', body, foot: '' })
/** A section that is never cut or left out. */
export const fixedSection = (head: string): Section => ({ head, body: '', foot: '' })

export function joinSections(sections: readonly Section[]): string {
  return sections.map(({ head, body, foot }) => head + body + foot).join('')
}

/** A line that none of the texts contains, to mark where they begin and end. */
export function fenceFor(texts: readonly string[]): string {
  const isFree = (fence: string): boolean => !texts.some((text) => text.includes(fence))
  const backticks = ['```', '````', '`````'].find(isFree)
  if (backticks) return backticks
  const taken = new Set(texts.flatMap((text) => text.match(/~~~\d+(?=~~~)/g) ?? []))
  let number = 1
  while (taken.has(`~~~${number}`)) number++
  return `~~~${number}~~~`
}

/** A text as it is, between fences. `heading` includes its own line breaks. */
export function fencedSection(heading: string, body: string): Section {
  const fence = fenceFor([body])
  return { head: `${heading}${fence}\n`, body, foot: `${body === '' || body.endsWith('\n') ? '' : '\n'}${fence}` }
}

export function valueSections(value: Json, clean: CleanText = String): Section[] {
  return new ValueWriter(clean).write(value)
}

/** Tabs do not count, nor does the `\r` that is left on a line when a CRLF file is split at `\n`. */
function hasControlCharacters(text: string): boolean {
  return /[^\t\P{Cc}]/u.test(text.replace(/\r$/, ''))
}

class ValueWriter {
  readonly #clean: CleanText
  readonly #json: Section[] = []
  readonly #below: Section[] = []
  readonly #path: (string | number)[] = []
  #text = ''

  constructor(clean: CleanText) {
    this.#clean = clean
  }

  write(value: Json): Section[] {
    this.#value(value, false)
    this.#endPart()
    return this.#json.concat(this.#below)
  }

  #value(value: Json, insidePart: boolean): void {
    if (typeof value === 'string') this.#string(value)
    else if (typeof value !== 'object' || value === null || this.#path.length > maxDepth)
      this.#text += JSON.stringify(value)
    else if (insidePart || Object.keys(value).length <= manyMembers) this.#members(value, insidePart)
    else this.#part(value)
  }

  #part(value: Json & object): void {
    this.#endPart()
    // Most large values hold no string that JSON would escape, and are much quicker to write in one go.
    const json = JSON.stringify(value)
    if (json.includes('\\') || /"[^"]{1000}/.test(json)) this.#members(value, true)
    else this.#text = json
    this.#endPart()
  }

  #members(value: Json & object, insidePart: boolean): void {
    const isList = Array.isArray(value)
    let separator = ''
    this.#text += isList ? '[' : '{'
    for (const [key, member] of Object.entries(value)) {
      if (member === undefined) continue
      this.#text += isList ? separator : `${separator}${JSON.stringify(key)}:`
      separator = ','
      this.#path.push(isList ? Number(key) : key)
      this.#value(member, insidePart)
      this.#path.pop()
    }
    this.#text += isList ? ']' : '}'
  }

  #string(raw: string): void {
    const text = this.#clean(raw)
    const needsEscapes = /["\\\t]/.test(text)
    if (text.length > inlineChars || text.includes('\n') || (needsEscapes && text.includes('»'))) {
      this.#text += '<below>'
      this.#below.push(fencedSection(`\n${formatPath(this.#path) || 'value'}:\n`, text))
    } else this.#text += needsEscapes && !hasControlCharacters(text) ? `«${text}»` : JSON.stringify(text)
  }

  #endPart(): void {
    if (this.#text !== '') this.#json.push({ ...plainSection(this.#text), isJson: true })
    this.#text = ''
  }
}
