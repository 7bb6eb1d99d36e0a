// A bundle of its own, loaded when a program first uses `CSV`.
import Papa from 'papaparse'
import { malformed, textToParse } from './text.ts'

interface Options {
  delimiter?: string
  /** With false, rows are arrays and the first is like any other. */
  header?: boolean
}

/** Makes the error for the row that is being read. */
type Fail = (reason: string) => Error

/** The first wins a tie, because names contain commas more often than they contain tabs or semicolons. */
const delimiters = ['\t', ';', ',']
const quotedField = '"[^"]*(?:""[^"]*)*"'

/** An object lists keys such as `2024` before all others, so the order of a header that has one is kept here. */
const numberedHeaders: string[][] = []
const isNumber = (name: string): boolean => /^\d+$/.test(name)

function parse(text: string, options?: Options): unknown[] {
  const whole = textToParse('CSV', text)
  // Excel may name the delimiter on a line of its own. That line is left blank, so that lines keep their numbers.
  const [declaration = '', declared] = /^sep=(.)(?=[\r\n])/.exec(whole) ?? []
  const body = whole.slice(declaration.length)
  const delimiter = options?.delimiter ?? declared ?? delimiterOf(body)
  const rows: unknown[] = []
  let names: string[] | undefined
  readRows(normalise(body, delimiter), delimiter, (fields, fail) => {
    if (options?.header === false) rows.push(fields)
    else if (names) rows.push(toObject(names, fields, fail))
    else names = checkedHeader(fields, fail)
  })
  if (names?.some(isNumber)) numberedHeaders.push(names)
  // A delimiter at the end of each line makes a column with no name and nothing in it.
  const objects = rows as Record<string, string>[]
  if (names?.at(-1) === '' && objects.every((row) => row[''] === '')) for (const row of objects) delete row['']
  return rows
}

/** The first row, with each quoted field reduced to its quotes. */
function firstRowOf(text: string): string {
  const row = /^(?:"[^"]*"|[^\r\n])+/.exec(text.replace(/^\s*[\r\n]/, ''))?.[0] ?? ''
  return row.replace(/"[^"]*"/g, '""')
}

/** The delimiter that the first row uses most. */
function delimiterOf(text: string): string {
  const bare = firstRowOf(text)
  const counts = delimiters.map((delimiter) => bare.split(delimiter).length - 1)
  const most = Math.max(...counts)
  return most === 0 ? ',' : (delimiters[counts.indexOf(most)] as string)
}

/**
 * Ends every line with a line feed, since the library takes one kind of ending and a file may mix them. If the first row
 * has a space after each delimiter, such spaces are layout and are removed. Quoted fields stay as they are.
 */
function normalise(text: string, delimiter: string): string {
  const laterNames = firstRowOf(text).split(delimiter).slice(1)
  const isSpaced = laterNames.length > 0 && laterNames.every((name) => name.startsWith(' '))
  if (!isSpaced && !text.includes('\r')) return text
  if (!isSpaced && !text.includes('"')) return text.replace(/\r\n?/g, '\n')
  const separator = delimiter.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  const quoted = `(?=")(?<=^|[\\r\\n]|${separator}${isSpaced ? ' *' : ''})${quotedField}`
  const parts = [quoted, '\\r\\n?', ...(isSpaced ? [`(?<=${separator}) +`] : [])]
  return text.replace(new RegExp(parts.join('|'), 'g'), (found) => {
    if (found[0] === '"') return found
    return found[0] === ' ' ? '' : '\n'
  })
}

/** Calls `take` with each row, except blank lines and a spreadsheet's empty rows, which have only delimiters. */
function readRows(text: string, delimiter: string, take: (fields: string[], fail: Fail) => void): void {
  let rowStart = 0
  const fail: Fail = (reason) => malformed('CSV', text.slice(0, rowStart).split('\n').length, reason)
  Papa.parse<string[]>(text, {
    delimiter,
    newline: '\n',
    step({ data: fields, errors, meta }) {
      if (errors[0]) throw fail(`${errors[0].message}.`)
      const isBlank = fields.every((field) => field.trim() === '') && !text.slice(rowStart, meta.cursor).includes('"')
      if (!isBlank) take(fields, fail)
      rowStart = meta.cursor
    },
  })
}

const asArrays = 'To get rows as arrays, pass { header: false }.'

function checkedHeader(names: string[], fail: Fail): string[] {
  const seen = new Set<string>()
  for (const name of names) {
    if (name !== '' && seen.has(name)) throw fail(`The header names ${JSON.stringify(name)} twice. ${asArrays}`)
    seen.add(name)
  }
  return names
}

function toObject(names: string[], fields: string[], fail: Fail): Record<string, string> {
  if (fields.length !== names.length)
    throw fail(`The header has ${names.length} fields, and this row has ${fields.length}. ${asArrays}`)
  const row: Record<string, string> = {}
  for (let column = 0; column < names.length; column++) {
    const name = names[column] as string
    const value = fields[column] as string
    if (name === '__proto__') {
      Object.defineProperty(row, name, { value, enumerable: true, writable: true, configurable: true })
    } else if (name !== '' || !row[name]) {
      row[name] = value
    } else if (value !== '') {
      // Spreadsheets add empty columns with no name. Those are harmless until two of them hold something.
      throw fail(`Two columns with no name hold values. ${asArrays}`)
    }
  }
  return row
}

/** The header has every key of every row, in the order in which they first appear. */
function stringify(rows: object[], options?: Options): string {
  if (!Array.isArray(rows) || rows.some((row) => typeof row !== 'object' || row === null))
    throw new TypeError('CSV.stringify needs an array of rows, each an object or an array.')
  if (rows.length === 0) return ''
  const table = (rows.every(Array.isArray) ? rows : toTable(rows, options?.header)).map((row) => row.map(toField))
  const lines = table.map((fields) => {
    // Without quotes, an empty row would be skipped when it is read, and a name could pass for two.
    const quotes = fields.every((field) => field.trim() === '') || ((field: string) => /[\t;]/.test(field))
    return `${Papa.unparse([fields], { delimiter: options?.delimiter ?? ',', quotes })}\n`
  })
  return lines.join('')
}

function toTable(rows: object[], header = true): unknown[][] {
  const keys = new Set<string>()
  for (const row of rows) for (const key of Object.keys(row)) keys.add(key)
  const names = inOrderAsRead([...keys])
  const body = rows.map((row) => names.map((name) => (Object.hasOwn(row, name) ? Reflect.get(row, name) : '')))
  return header ? [names, ...body] : body
}

function inOrderAsRead(names: string[]): string[] {
  const numbers = names.filter(isNumber)
  const header = numbers.length > 0 && numberedHeaders.findLast((read) => numbers.some((name) => read.includes(name)))
  return header ? [...new Set([...header.filter((name) => names.includes(name)), ...names])] : names
}

function toField(value: unknown): string {
  if (value === undefined || value === null) return ''
  if (value instanceof Date) return value.toISOString()
  return typeof value === 'object' ? JSON.stringify(value) : String(value)
}

export const CSV = { parse, stringify }
