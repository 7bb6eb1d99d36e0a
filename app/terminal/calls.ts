import { parse } from 'partial-json'
import { sourceOf, textsOf, walk } from '../../base/call-tree.ts'
import { runCodeName } from '../../base/calls.ts'
import { type Change, diffOf } from '../../base/diff.ts'
import { isObject } from '../../base/json.ts'
import { brief, cutMiddle, plural } from '../../base/text.ts'
import type { CallRecord } from '../../seams/records.ts'
import { answerOf, callOf, descriptionOf, duration, pathsOf, tally } from '../../session/views/audit.ts'
import { commandFailureOf, resultText } from '../../session/views/results.ts'
import { callLine, diffLines, margin, sourceLines, textLines, verdictOf } from '../render/pieces.ts'
import { subjectOf } from '../render/preview.ts'
import { outputRows, resultRows } from './results.ts'
import type { SubagentCalls } from './subagents.ts'
import { clip, hang, paint, wrap } from './theme.ts'

export interface Frame {
  width: number
  /** The rows that something still changing may take. A change above the screen would redraw the whole session. */
  height: number
  busy: boolean
  /** Whether reasoning and output are shown whole. */
  unfolded: boolean
  subagents: SubagentCalls
}

const shownPerLine = 3
const shownPerSubagent = 5
const gutter = `${margin}${paint('│', 'dim')} `
const hunks = new WeakMap<Change, string[]>()
const sources = new WeakMap<CallRecord, { width: number; rows: string[][] }>()

const heading = (title: string | undefined, width: number): string =>
  clip(paint(`▶ ${brief(title ?? 'Program', 200)}`, 'bold'), width)

function sourceRows(code: string, width: number): string[][] {
  return sourceLines(code, paint).map((line) => {
    const start = line.indexOf(' ', line.indexOf('│')) + 1
    return wrap(line.slice(start), width, line.slice(0, start), gutter)
  })
}

/** The rows up to a little past `focus`. */
function around(rows: string[], focus: number, height: number): string[] {
  if (rows.length <= height) return rows
  const start = Math.max(0, Math.min(rows.length, focus + 2) - height + 1)
  return [
    ...rows.slice(start, start + height - 1),
    paint(`${margin}⋮ ${plural(rows.length - height + 1, 'more row')}`, 'dim'),
  ]
}

/** A program that the model is still writing. */
export function draftRows(json: string, { width, height }: Frame): string[] {
  let args: unknown
  try {
    args = parse(json)
  } catch {
    return []
  }
  if (!isObject(args) || typeof args.code !== 'string') return []
  const rows = sourceRows(args.code, width).flat()
  return [
    heading(typeof args.description === 'string' ? args.description : undefined, width),
    ...around(rows, rows.length, height),
  ]
}

export function callRows(record: CallRecord, frame: Frame): string[] {
  if (record.call.tool !== runCodeName) return oneCall(record, frame, '')
  const { width, height, busy } = frame
  const source = sources.get(record)?.width === width ? sources.get(record) : undefined
  const lines = source?.rows ?? sourceRows(sourceOf(record), width)
  sources.set(record, { width, rows: lines })
  const lineOf = ({ call }: CallRecord): number => Math.min(call.line || lines.length, lines.length)
  const calls = lines.map((): CallRecord[] => [])
  for (const child of record.children) calls[lineOf(child) - 1]?.push(child)
  const blocks = lines.map((rows, index) => [...rows, ...callsOfLine(calls[index] ?? [], frame)])
  const title = heading(descriptionOf(record), width)
  blocks.push(textLines(textsOf(record), paint).map((row) => clip(row.replaceAll('\t', '  '), width)))
  if (record.result || !busy) return [title, ...blocks.flat(), ...ending(record, frame)]
  const latest = record.children.at(-1)
  return [title, ...around(blocks.flat(), blocks.slice(0, latest ? lineOf(latest) : 0).flat().length, height)]
}

/** A few calls in full. More are one counter, with the first failure and the first change. */
function callsOfLine(calls: CallRecord[], frame: Frame): string[] {
  const prefix = `${gutter}  `
  if (calls.length <= shownPerLine) return calls.flatMap((call) => oneCall(call, frame, prefix))
  const ended = calls.flatMap((record) => {
    const status = record.result?.data.status
    return status ? [{ tool: record.call.tool, status, failure: commandFailureOf(record) }] : []
  })
  const open = calls.length - ended.length
  const counts = [tally(ended), open > 0 && `${open.toLocaleString('en-US')} ${frame.busy ? 'to go' : 'unfinished'}`]
  const failed = calls.find((call) => call.result && (call.result.data.status !== 'ok' || commandFailureOf(call)))
  const commands = frame.unfolded ? calls.filter(({ start }) => start?.data.effects === 'shell') : []
  const samples = new Set([...commands, failed, calls.find(({ changes }) => changes.length > 0)])
  return [
    ...wrap(paint(`↻ ${counts.filter(Boolean).join(', ')}`, failed ? 'yellow' : 'green'), frame.width, prefix, prefix),
    ...[...samples].flatMap((call) => (call ? oneCall(call, frame, `${prefix}  `) : [])),
  ]
}

function oneCall(record: CallRecord, frame: Frame, prefix: string): string[] {
  const { width, busy } = frame
  const call = callOf({ ...record, children: [] })
  const inner = `${prefix}  `
  if (!record.result && busy) {
    const waits = record.asked && !record.answered ? paint(' waits for approval', 'yellow') : ''
    const subject = subjectOf(call, 40)
    const line = `${prefix}${paint('…', 'cyan')} ${paint(record.call.tool, 'bold')} ${paint(subject)}${waits}`
    return [clip(line, width), ...subagentRows(record, frame, inner)]
  }
  const changes = [...(call.changes ?? []), ...[...walk(record.children)].flatMap((child) => child.changes)]
  const diffs = changes
    .slice(0, shownPerLine)
    .flatMap((change) => [
      ...(changes.length > 1 || !pathsOf({ args: call.args }).includes(change.path)
        ? [paint(brief(change.path, 200), 'bold')]
        : []),
      ...hunksOf(change),
    ])
  if (changes.length > shownPerLine) diffs.push(paint(`… ${plural(changes.length - shownPerLine, 'more file')}`, 'dim'))
  return [
    ...wrap(callLine(call, paint), width - 2, prefix, inner),
    ...subagentRows(record, frame, inner),
    ...diffs.map((line) => clip(inner + line.replaceAll('\t', '  '), width)),
    ...resultRows(record, frame, inner),
  ]
}

/** The calls of the subagent that a call started, without the source of its programs. Folded, only the latest. */
function subagentRows(record: CallRecord, frame: Frame, prefix: string): string[] {
  const calls = frame.subagents.under(record).flatMap((root) => (root.call.tool === runCodeName ? root.children : root))
  const shown = frame.unfolded ? calls : calls.slice(-shownPerSubagent)
  const nested = `${prefix}${paint('┊', 'dim')} `
  const earlier = `… ${plural(calls.length - shown.length, 'earlier call')} (Ctrl-O)`
  return [
    ...(shown.length < calls.length ? [nested + paint(earlier, 'dim')] : []),
    ...shown.flatMap((call) => oneCall(call, frame, nested)),
  ]
}

function hunksOf(change: Change): string[] {
  const lines = hunks.get(change) ?? diffLines(diffOf(change).split('\n').slice(2).join('\n'), paint, 12)
  hunks.set(change, lines)
  return lines
}

function ending(record: CallRecord, frame: Frame): string[] {
  const { width } = frame
  const { program, result, children, time } = record
  const error = program?.end?.error ?? result?.data.error
  const logs = program?.logs ?? []
  const value = program?.end?.value
  const failures = children.filter((child) => commandFailureOf(child)).length
  const { heldBack } = answerOf(record)
  const verdict = verdictOf(record, failures, paint)
  const facts = `${plural(children.length, 'call')}${result ? `, ${duration(result.time - time)}` : ''}`
  return [
    ...outputRows(logs.join('\n'), 'start', frame, margin),
    ...(value === undefined ? [] : outputRows(`→ ${resultText(value)}`, 'start', frame, margin)),
    `${margin}${verdict} ${paint(`· ${facts}`, 'dim')}`,
    ...(heldBack ? hang(paint(`Its answer was held back, because ${heldBack}`, 'yellow'), width, margin) : []),
    ...(error
      ? hang(
          paint(
            cutMiddle(error.message, 800, () => '…'),
            'red',
          ),
          width,
          margin,
        )
      : []),
  ]
}
