import { isObject } from '../../base/json.ts'
import { plural } from '../../base/text.ts'
import type { Json } from '../../seams/json.ts'
import type { CallRecord } from '../../seams/records.ts'
import { commandFailureOf, commandOutputOf, resultText } from '../../session/views/results.ts'
import type { Frame } from './calls.ts'
import { clip, paint, wrap } from './theme.ts'

const foldedLines = 10

/** The start or the end of a text, or all of it when the frame is unfolded. */
export function outputRows(text: string, keep: 'start' | 'end', { width, unfolded }: Frame, prefix: string): string[] {
  if (text.trim() === '') return []
  const lines = text.trimEnd().split(/\r?\n/)
  const rowsOf = (line: string): string[] => wrap(paint(line, 'dim'), width, prefix, prefix)
  if (unfolded) return lines.flatMap(rowsOf)
  const kept = keep === 'start' ? lines.slice(0, foldedLines) : lines.slice(-foldedLines)
  const rows = kept.flatMap((line) => rowsOf(line.length > 200 ? `${line.slice(0, 200).toWellFormed()}…` : line))
  if (kept.length === lines.length) return rows
  const more = clip(prefix + paint(`… ${plural(lines.length - kept.length, 'more line')} (Ctrl-O)`, 'dim'), width)
  return keep === 'start' ? [...rows, more] : [more, ...rows]
}

/** What a call gave. Inside a program that is shown for a failed command and for an answer of the user, or on request. */
export function resultRows(record: CallRecord, frame: Frame, prefix: string): string[] {
  const { call, result, changes, start } = record
  const isDirect = call.parent === undefined
  const isCommand = start?.data.effects === 'shell' || call.tool === 'job_output'
  const isWanted = isDirect
    ? isCommand || changes.length === 0
    : call.tool === 'ask_user' || commandFailureOf(record) !== undefined || (isCommand && frame.unfolded)
  const value = isWanted ? result?.data.value : undefined
  if (value === undefined || value === null) return []
  if (call.tool === 'ask_user' && isObject(value) && typeof value.answer === 'string')
    return outputRows(`→ ${value.answer}`, 'start', frame, prefix)
  if (!hasExitCode(value)) return outputRows(`→ ${resultText(value)}`, 'start', frame, prefix)
  const isUsersOwn = isDirect && call.modelCallId === undefined
  return outputRows(commandOutputOf(value), 'end', { ...frame, unfolded: frame.unfolded || isUsersOwn }, prefix)
}

const hasExitCode = (value: Json): boolean => isObject(value) && value.exitCode !== undefined
