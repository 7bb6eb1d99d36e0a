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

function parse(text: string, options?: Options): unknown[] {
  const whole = textToParse('CSV', text)
  // Excel may name the delimiter on a line of its own. That line is left blank, so that lines keep their numbers.
  const [declaration = '', declared] = /^sep=(.)(?=[\r\n])/.exec(whole) ?? []
  const body = whole.slice(declaration.length)
  const delimiter = options?.delimiter ?? declared ?? delimiterOf(body)
  const rows: unknown[] = []
  let names: string[] | undefined
  readRows(withLineFeeds(body, delimiter), delimiter, (fields, fail) => {
    if (options?.header === false) rows.push(fields)
    else if (names) rows.push(toObject(names, fields, fail))
    else names = checkedHeader(fields, fail)
  })
  return rows
}

/** The delimiter that the first row uses most, outside quotes. */
function delimiterOf(text: string): string {
  const firstRow = /^(?:"[^"]*"|[^\r\n])+/.exec(text.replace(/^\s*[\r\n]/, ''))?.[0] ?? ''
  const bare = firstRow.replace(/"[^"]*"/g, '')
  const counts = delimiters.map((delimiter) => bare.split(delimiter).length - 1)
  const most = Math.max(...counts)
  return most === 0 ? ',' : (delimiters[counts.indexOf(most)] as string)
}

/** The library takes one kind of line ending, and a file may mix them. Those inside a quoted field stay as they are. */
function withLineFeeds(text: string, delimiter: string): string {
  if (!text.includes('\r')) return text
  if (!text.includes('"')) return text.replace(/\r\n?/g, '\n')
  const fieldStart = `(?<=^|[\\r\\n]|${delimiter.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')})`
  return text.replace(new RegExp(`${fieldStart}${quotedField}|\\r\\n?`, 'g'), (found) =>
    found[0] === '"' ? found : '\n',
  )
}

/** Calls `take` with each row that is not a blank line. */
function readRows(text: string, delimiter: string, take: (fields: string[], fail: Fail) => void): void {
  let rowStart = 0
  const fail: Fail = (reason) => malformed('CSV', text.slice(0, rowStart).split('\n').length, reason)
  Papa.parse<string[]>(text, {
    delimiter,
    newline: '\n',
    step({ data: fields, errors, meta }) {
      if (errors[0]) throw fail(`${errors[0].message}.`)
      const isBlank = fields.length === 1 && text.slice(rowStart, meta.cursor).trim() === ''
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
  // Without these quotes, a lone empty field would be a blank line, and a name could pass for two.
  const quotes = (field: string): boolean => /[\t;]/.test(field) || (table[0]?.length === 1 && field.trim() === '')
  return `${Papa.unparse(table, { delimiter: options?.delimiter ?? ',', newline: '\n', quotes })}\n`
}

function toTable(rows: object[], header = true): unknown[][] {
  const keys = new Set<string>()
  for (const row of rows) for (const key of Object.keys(row)) keys.add(key)
  const names = [...keys]
  const body = rows.map((row) => names.map((name) => (Object.hasOwn(row, name) ? Reflect.get(row, name) : '')))
  return header ? [names, ...body] : body
}

function toField(value: unknown): string {
  if (value === undefined || value === null) return ''
  if (value instanceof Date) return value.toISOString()
  return typeof value === 'object' ? JSON.stringify(value) : String(value)
}

export const CSV = { parse, stringify }
