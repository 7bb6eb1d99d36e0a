// Turns values into the text that a model reads.
import { encode } from './encode.ts'
import { loadLibrary } from './host.ts'
import { exec, NativeError, tagOf, toText } from './primordials.ts'

type Inspect = (value: unknown, options: object) => string

let inspect: Inspect | undefined

const asJson = (value: unknown): string =>
  encode(value, 'value', (part) => (typeof part === 'bigint' ? toText(part) : part)) ?? 'undefined'

/** By default nothing is left out: the host bounds what the model sees, and keeps the rest. */
export function show(value: unknown, bounds?: object): string {
  if (typeof value === 'number' || typeof value === 'boolean') return toText(value)
  const tag = tagOf(value)
  if (tag === '[object URL]' || tag === '[object URLSearchParams]') return toText(value)
  if (tag === '[object Promise]') return 'Promise (add await to see its value)'
  try {
    inspect ??= loadLibrary<{ inspect: Inspect }>('inspect').inspect
    // With `customInspect`, printing `tools` would call a tool that is named `inspect`.
    return inspect(value, { depth: 0, breakLength: 120, customInspect: false, ...bounds })
  } catch {
    // The library relies on built-ins that the program may have changed.
    return asJson(value)
  }
}

/** Strings are bare, and an error has no stack, whose lines would be those of the compiled program. */
export function showBare(value: unknown): string {
  if (typeof value === 'string') return value
  return value instanceof NativeError ? `${value.name}: ${value.message}` : show(value)
}

const specifiers: Record<string, (value: unknown) => string> = {
  s: (value) => (typeof value === 'object' ? showBare(value) : toText(value)),
  d: (value) => (typeof value === 'bigint' ? show(value) : toText(Number(value))),
  i: (value) => toText(Number.parseInt(toText(value), 10)),
  f: (value) => toText(Number.parseFloat(toText(value))),
  j: asJson,
  o: show,
  O: show,
  c: () => '',
}

/** Joins the arguments of `console.log`, filling in the format specifiers of the first. */
export function formatLine(args: unknown[]): string {
  if (args.length === 0) return ''
  let next = 1
  let line = showBare(args[0])
  if (typeof args[0] === 'string' && args.length > 1) {
    line = replaceSpecifiers(line, (match, letter) => {
      if (letter === '%') return '%'
      return next < args.length ? (specifiers[letter]?.(args[next++]) ?? match) : match
    })
  }
  while (next < args.length) line += ` ${showBare(args[next++])}`
  return line
}

function replaceSpecifiers(text: string, replace: (match: string, letter: string) => string): string {
  return exec(/%/, text) ? text.replace(/%([sdifjoOc%])/g, replace) : text
}

/** A Markdown table, which costs a model fewer tokens than one drawn with lines. */
export function formatTable(data: unknown, only?: string[]): string {
  if (typeof data !== 'object' || data === null) return showBare(data)
  const entries = data instanceof Map || data instanceof Set ? [...data.entries()] : Object.entries(data)
  const rows = entries.map(([key, row]) => [key, typeof row === 'object' && row !== null ? row : { Values: row }])
  const columns = only ?? [...new Set(rows.flatMap(([, row]) => Object.keys(row)))]
  const cell = (value: unknown): string => (value === undefined ? '' : showBare(value).replace(/\n\s*/g, ' '))
  const lines = [['(index)', ...columns], ...rows.map(([key, row]) => [key, ...columns.map((name) => row[name])])]
  return lines.map((cells) => `| ${cells.map(cell).join(' | ')} |`).join('\n')
}
