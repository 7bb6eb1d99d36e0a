import type { CallStatus } from '../../seams/events.ts'
import { isObject, type Json } from '../../seams/json.ts'
import { brief } from '../../seams/text.ts'
import { type AuditCall, duration } from '../view/audit.ts'
import { highlight, type TokenKind } from '../view/highlight.ts'
import type { Colour, Paint } from './style.ts'

const tokenColours: Partial<Record<TokenKind, Colour>> = {
  keyword: 'magenta',
  string: 'green',
  constant: 'yellow',
  property: 'cyan',
  comment: 'dim',
}
const marks: Record<CallStatus, [string, Colour]> = {
  ok: ['✓', 'green'],
  error: ['✗', 'red'],
  denied: ['⊘', 'yellow'],
  unknown: ['?', 'yellow'],
}

export const margin = '     '

/** Each line of a program, numbered and highlighted. */
export function sourceLines(code: string, paint: Paint): string[] {
  return highlight(code).map(
    (tokens, index) =>
      `${paint(`${String(index + 1).padStart(4)} │`, 'dim')} ${tokens.map(([kind, text]) => paint(text, tokenColours[kind])).join('')}`,
  )
}

export function mark(status: CallStatus, paint: Paint): string {
  return paint(...marks[status])
}

/** A value on one line. It never walks far into a large one. */
export function glimpse(value: Json | undefined, length: number): string {
  const text = (part: Json | undefined, room: number): string => {
    if (typeof part === 'string')
      return JSON.stringify(part.length > room ? `${part.slice(0, room)}…`.toWellFormed() : part)
    if (typeof part !== 'object' || part === null || room < 4)
      return typeof part === 'object' && part ? '…' : String(part)
    if (Array.isArray(part))
      return `[${part
        .slice(0, 3)
        .map((item) => text(item, room / 2))
        .join(', ')}${part.length > 3 ? `, … ${part.length} in all` : ''}]`
    return `{ ${Object.entries(part)
      .slice(0, 8)
      .map(([key, item]) => `${key}: ${text(item, room * 0.7)}`)
      .join(', ')} }`
  }
  return brief(text(value, length), length)
}

/** The argument that says most about a call, or all of them. */
export function subjectOf({ args }: Pick<AuditCall, 'args'>, length: number): string {
  const main = isObject(args) ? (args.command ?? args.file_path ?? args.pattern) : undefined
  return typeof main === 'string' ? brief(main, length) : glimpse(args, length)
}

/** A finished call on one line, for following a program as it runs. */
export function callLine(call: AuditCall, paint: Paint): string {
  const time = call.durationMs === undefined ? '' : paint(` ${duration(call.durationMs)}`, 'dim')
  const why = call.error ? ` ${paint(brief(call.error.message, 400), 'red')}` : ''
  return `${mark(call.status, paint)} ${paint(call.tool, 'bold')} ${paint(subjectOf(call, 60))}${time}${why}`
}

export function diffLines(diff: string, paint: Paint, limit = Infinity): string[] {
  const lines = diff.split('\n')
  const colourOf = (line: string): Colour | undefined =>
    /^(---|\+\+\+|@@)/.test(line) ? 'dim' : line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : undefined
  const shown = lines
    .slice(0, limit)
    .map((line) => paint(limit === Infinity ? line : line.slice(0, 300).toWellFormed(), colourOf(line)))
  return lines.length > limit ? [...shown, paint(`… ${lines.length - limit} more lines`, 'dim')] : shown
}

export function indent(lines: string[], prefix: string): string[] {
  return lines.flatMap((line) => line.split('\n')).map((line) => prefix + line)
}
