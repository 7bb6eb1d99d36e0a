import { brief, plural } from '../../base/text.ts'
import type { CallStatus } from '../../seams/events.ts'
import type { CallRecord } from '../../seams/records.ts'
import { type AuditCall, duration, programStatus } from '../../session/views/audit.ts'
import { highlight, type TokenKind } from './highlight.ts'
import { subjectOf } from './preview.ts'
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

/** The start of each string that a program was given beside its code. */
export function textLines(texts: string[], paint: Paint): string[] {
  return texts.flatMap((text, index) => {
    const lines = text.replace(/\r?\n$/, '').split(/\r?\n/)
    const shown = lines
      .slice(0, 20)
      .map((line) => `${margin}${paint('│', 'dim')} ${paint(line.slice(0, 300).toWellFormed())}`)
    const more =
      lines.length > shown.length ? [paint(`${margin}… ${lines.length - shown.length} more lines`, 'dim')] : []
    return [paint(`${margin}texts[${index}]`, 'dim'), ...shown, ...more]
  })
}

export function mark(status: CallStatus, paint: Paint): string {
  return paint(...marks[status])
}

/** A finished call on one line, for following a program as it runs. */
export function callLine(call: AuditCall, paint: Paint): string {
  const time = call.durationMs === undefined ? '' : paint(` ${duration(call.durationMs)}`, 'dim')
  const problem = call.error?.message ?? call.failure
  const why = problem ? ` ${paint(brief(problem, 400), 'red')}` : ''
  return `${mark(call.failure ? 'error' : call.status, paint)} ${paint(call.tool, 'bold')} ${paint(subjectOf(call, 60))}${time}${why}`
}

/** How a program ended. It is not called `ok` if one of its commands failed. */
export function verdictOf(record: CallRecord, failedCommands: number, paint: Paint): string {
  const status = programStatus(record)
  if (status === 'ok' && failedCommands > 0)
    return paint(`ended, ${plural(failedCommands, 'command')} failed`, 'yellow')
  return paint(status, status === 'ok' ? 'green' : 'red')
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
