import { type Change, diffOf } from '../../base/diff.ts'
import { brief, cutMiddle, plural } from '../../base/text.ts'
import {
  type Audit,
  type AuditCall,
  type AuditProgram,
  byLine,
  decisionText,
  duration,
  outcomeOf,
  tally,
} from '../../session/views/audit.ts'
import { commandOutputOf, exactResultText, lastLinesOf } from '../../session/views/results.ts'
import { diffLines, indent, margin, mark, sourceLines } from './pieces.ts'
import { previewValue } from './preview.ts'
import type { Paint } from './style.ts'

export interface AuditStyle {
  /** Why some of the session's changes are not in the log. */
  gaps?: string[]
  paint: Paint
  /** Shows every call and whole diffs. */
  all: boolean
}

/** More calls than this on one line are folded. */
const foldAbove = 8

export function auditText(audit: Audit, changes: Change[], style: AuditStyle): string {
  const { paint } = style
  const blocks = blocksOf(audit, style)
  const body = blocks.length > 0 ? blocks.map((lines) => lines.join('\n')) : ['No programs or calls.']
  const { gaps = [] } = style
  // With a gap in the record, an empty list of changes proves nothing.
  const changed = changes.length === 0 && gaps.length > 0 ? [] : changedLines(changes, style)
  const summary = [...changed, ...gaps.map((gap) => paint(gap, 'yellow'))].join('\n')
  const heading = [
    paint(`Session ${audit.session}`, 'bold'),
    ...(audit.parent ? [paint(`A subagent. Its parent's log: dsh audit ${audit.parent.session}`, 'cyan')] : []),
    ...(audit.filter ? [paint(audit.filter, 'yellow')] : []),
  ]
  return [heading.join('\n'), ...body, summary].join('\n\n')
}

/** The lines of each program and direct call, in order. */
function blocksOf({ programs, calls }: Audit, style: AuditStyle): string[][] {
  const blocks = [
    ...programs.map((program, index) => ({ id: program.id, lines: programLines(program, index + 1, style) })),
    ...calls.map((call) => ({ id: call.id, lines: callLines(call, style) })),
  ]
  return blocks.sort((a, b) => a.id - b.id).map(({ lines }) => lines)
}

function programLines(program: AuditProgram, number: number, style: AuditStyle): string[] {
  const { paint, all } = style
  const { description, status, calls, durationMs, engine, logs, value, error } = program
  const facts = [plural(calls.length, 'call'), durationMs !== undefined && duration(durationMs), engine]
    .filter(Boolean)
    .join(', ')
  const cut = (text: string): string =>
    all ? text : cutMiddle(text, 1500, (missing) => `… ${missing} more characters (--all)`)
  const section = (label: string, text: string, colour?: 'red'): string[] => [
    paint(`  ${label}`, 'dim'),
    ...indent([paint(cut(text), colour)], '    '),
  ]
  return [
    `${paint(`Program ${number}${description ? `: ${brief(description, 100)}` : ''}`, 'bold')}  ${paint(status, status === 'ok' ? 'green' : 'red')}  ${paint(facts, 'dim')}`,
    ...(program.unchecked ? [paint(`  It was not checked, because ${program.unchecked}.`, 'yellow')] : []),
    ...annotated(program.code, calls, style),
    ...(program.texts ?? []).flatMap((text, index) => section(`texts[${index}]`, text)),
    ...(logs.length > 0 ? section('Output', logs.join('\n')) : []),
    ...(value === undefined ? [] : section('Value', exactResultText(value))),
    ...(program.answer === undefined ? [] : section('Answer', program.answer)),
    ...(program.expected ? section('Expected to fail', program.expected.join('\n')) : []),
    ...(program.heldBack ? section('Its answer was held back, because', program.heldBack, 'red') : []),
    ...(error ? section(`Error (${error.kind}${error.line ? `, line ${error.line}` : ''})`, error.message, 'red') : []),
  ]
}

function annotated(code: string, calls: AuditCall[], style: AuditStyle): string[] {
  const lines = byLine(calls)
  const source = sourceLines(code, style.paint)
  const beside = (some: AuditCall[] = []): string[] =>
    indent(folded(some, style), `${margin}${style.paint('┊', 'dim')}   `)
  const stray = calls.filter(({ line }) => line < 1 || line > source.length)
  return [...source.flatMap((text, index) => [text, ...beside(lines.get(index + 1))]), ...beside(stray)]
}

function folded(calls: AuditCall[], style: AuditStyle): string[] {
  if (style.all || calls.length <= foldAbove) return calls.flatMap((call) => callLines(call, style))
  const shown = new Set([
    ...calls.slice(0, 2),
    ...calls.filter((call) => outcomeOf(call) !== 'ok').slice(0, 3),
    ...calls.slice(-1),
  ])
  const summary = `▸ ${plural(calls.length, 'call')}, #${calls[0]?.step} to #${calls.at(-1)?.step}: ${tally(calls)}. ${shown.size} shown; open with --all or --step N`
  return [
    style.paint(summary, 'cyan'),
    ...calls.filter((call) => shown.has(call)).flatMap((call) => callLines(call, style)),
  ]
}

function callLines(call: AuditCall, style: AuditStyle): string[] {
  const { paint, all } = style
  const facts = [
    call.failure ?? call.status,
    decisionText(call),
    call.durationMs !== undefined && duration(call.durationMs),
  ]
    .filter(Boolean)
    .join(', ')
  const result = resultLines(call, style)
  const changes = call.changes ?? []
  const details = [
    `${paint(`(${facts})`, 'dim')} ${result[0] ?? ''}`,
    ...result.slice(1),
    ...(call.session ? [paint(`Its own log: dsh audit ${call.session}`, 'cyan')] : []),
    ...(call.subagent ? indent(blocksOf(call.subagent, style).flat(), `${paint('│', 'cyan')} `) : []),
    ...(changes[0]?.shared ? [paint('Changed by this command or one that ran beside or just before it:', 'dim')] : []),
    ...changes.slice(0, all ? undefined : 5).flatMap((change) => diffLines(diffOf(change), paint, all ? Infinity : 20)),
    ...(!all && changes.length > 5 ? [paint(`… and ${plural(changes.length - 5, 'more file')}`, 'dim')] : []),
    ...(call.code === undefined ? folded(call.calls ?? [], style) : annotated(call.code, call.calls ?? [], style)),
  ]
  return [
    `${mark(outcomeOf(call), paint)} ${paint(`#${call.step}`, 'dim')} ${paint(call.tool, 'bold')} ${paint(previewValue(call.args, 110))}`,
    ...indent(details, '  '),
  ]
}

/** The first line follows the call's facts, and is empty if the result needs lines of its own. */
function resultLines({ error, failure, status, result }: AuditCall, { paint, all }: AuditStyle): string[] {
  if (error) return [paint(brief(error.message, 300), 'red')]
  if (status !== 'ok' || result === undefined) return []
  const lines = (failure ? commandOutputOf(result) : exactResultText(result)).trimEnd().split('\n')
  if (!failure && lines.length === 1) return [paint(`→ ${all ? lines[0] : brief(lines[0] ?? '', 200)}`)]
  const some = failure ? lastLinesOf(result) : lines.slice(0, 6).map((line) => line.slice(0, 200).toWellFormed())
  const shown = (all ? lines : some).map((line) => `  ${paint(line, failure ? 'red' : undefined)}`)
  const left = lines.length - shown.length
  if (all || left <= 0 || some.length === 0) return ['', ...shown]
  const note = paint(`  … ${plural(left, failure ? 'earlier line' : 'more line')} (--all)`, 'dim')
  return failure ? ['', note, ...shown] : ['', ...shown, note]
}

function changedLines(changes: Change[], { paint, all }: AuditStyle): string[] {
  if (changes.length === 0) return ['The session changed no files.']
  const shown = changes.slice(0, all ? undefined : 50).map((change) => {
    const lines = diffOf(change).split('\n').slice(2)
    const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length
    const verb = !change.before ? 'created' : change.after ? 'changed' : 'deleted'
    return `  ${verb}  ${paint(change.path)}  ${paint(`+${count('+')}`, 'green')} ${paint(`-${count('-')}`, 'red')}`
  })
  const more = changes.length > shown.length ? [`  … and ${changes.length - shown.length} more (--all)`] : []
  return [paint(`The session changed ${plural(changes.length, 'file')}:`, 'bold'), ...shown, ...more]
}
