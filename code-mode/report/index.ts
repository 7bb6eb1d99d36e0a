// The report is what a model reads of a program: its output, the commands that failed, and after a failure the effects
// that have happened. It is text for a reader. `--json` and the library get the exact value instead.
import { describeEffects } from '../../base/effects.ts'
import { cutNotes } from '../../base/report/cut-notes.ts'
import { fitSections } from '../../base/report/fit.ts'
import type { CleanText } from '../../base/report/sections.ts'
import { brief } from '../../base/text.ts'
import type { CallRecord } from '../../seams/records.ts'
import type { ProgramRun } from '../live.ts'
import { type EndedCommand, listFailures } from './commands.ts'
import { outputSections, plainOutput } from './output.ts'

export interface ReportFacts {
  /** The id of the program's call. */
  id: number
  code: string
  budget: number
  clean: CleanText
  /** The program's calls. They are needed only if it failed. */
  calls: CallRecord[]
  commands: EndedCommand[]
  /** The keys that it wrote to the store. */
  stored: string[]
}

export function report(run: ProgramRun, facts: ReportFacts): string {
  const failed = facts.commands.filter(({ failure }) => failure !== undefined)
  const ranAndFailed = run.error && run.error.kind !== 'syntax' && run.error.kind !== 'type'
  const closing = ranAndFailed ? [describeEffects(facts.calls), storedLine(facts.stored)] : []
  closing.push(variablesLines(run))
  const commandRoom = facts.budget / 4
  const others = [failed.length > 0 ? listFailures(failed, '', commandRoom) : '', ...closing].join('')
  const output = fittedOutput(run, facts, Math.max(facts.budget / 2, facts.budget - others.length))
  const nothing = run.finish ? '' : 'The program finished. It printed nothing and returned no value.'
  const parts = [output || nothing, failed.length > 0 ? listFailures(failed, output, commandRoom) : '', ...closing]
  return parts.filter(Boolean).join('\n\n')
}

function fittedOutput(run: ProgramRun, { id, code, clean, budget }: ReportFacts, room: number): string {
  const sections = outputSections(run, code, clean)
  const isOnlyBody = sections.filter(({ body }) => body !== '').length === 1
  const isPlain = (index: number): boolean =>
    isOnlyBody && !sections[index]?.isJson && sections[index]?.body === plainOutput(run)
  return fitSections(sections, room, cutNotes(id, budget, isPlain))
}

function storedLine(keys: string[]): string {
  return keys.length > 0 ? `These keys are now in the store: ${brief(keys.join(', '), 500)}` : ''
}

function variablesLines({ names }: ProgramRun): string {
  const { used = [], kept = [] } = names ?? {}
  const lines = [
    used.length > 0 && `Variables from earlier programs: ${brief(used.join(', '), 500)}`,
    kept.length > 0 && `Variables to go on with: ${brief(kept.join(', '), 1000)}`,
  ]
  return lines.filter(Boolean).join('\n')
}
