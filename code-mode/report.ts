import { argsOf, walk } from '../base/call-tree.ts'
import { brief, lineOf, plural } from '../base/text.ts'
import type { ProgramError } from '../seams/code-runtime.ts'
import type { Json } from '../seams/json.ts'
import type { CallRecord } from '../seams/records.ts'
import { bound, valueText } from '../tools/core/registry.ts'
import type { ProgramRun } from './live.ts'
import { describeCall } from './recording.ts'

const listedEffects = 40

/** All that a program printed and returned. */
export function outputOf({ logs, value }: { logs: string[]; value?: Json }): string {
  return [...logs, ...(value === undefined ? [] : [valueText(undefined, value)])].join('\n')
}

/** What the model is told. `calls` is asked for only after a failure. */
export function report(
  run: ProgramRun,
  about: { id: number; code: string; length: number; stored(): string[]; calls(): CallRecord[] },
): string {
  const { error } = run
  const output = bound(outputOf(run), error ? about.length / 2 : about.length, about.id)
  if (!error) return output || 'The program finished. It printed nothing and returned no value.'
  const message = bound(error.message, about.length / 4, about.id)
  if (error.kind === 'syntax' || error.kind === 'type')
    return `The program was refused (${error.kind} error), and nothing ran.\n${message}`
  const stored = about.stored()
  return [
    `The program failed (${error.kind})${place(error, about.code)}\n${message}`,
    ...(output ? [`Output so far:\n${output}`] : []),
    effects(about.calls()),
    ...(stored.length > 0 ? [`These keys are now in the store: ${brief(stored.join(', '), 500)}`] : []),
  ].join('\n\n')
}

function place({ line }: ProgramError, code: string): string {
  return line === undefined ? '.' : ` at line ${line}: ${brief(lineOf(code, line), 200)}`
}

function effects(calls: CallRecord[]): string {
  const done = [...walk(calls)].filter(({ start, result, changes }) => {
    const kind = start?.data.effects
    return kind === 'files'
      ? changes.length > 0 && result?.data.status !== 'error'
      : kind === 'shell' || kind === 'other'
  })
  const delegated = calls.filter((record) => record.session !== undefined)
  const all = [...done, ...delegated].sort((a, b) => a.id - b.id)
  if (all.length === 0) return 'No effects have happened.'
  const lines = all.map(describeEffect)
  const hidden = all.slice(listedEffects - 10, -10)
  if (all.length > listedEffects) {
    const tools = [...new Set(hidden.map(({ call }) => call.tool))].join(', ')
    lines.splice(listedEffects - 10, hidden.length, `- … ${plural(hidden.length, 'more call')} of ${tools} …`)
  }
  return `Effects that have already happened (${all.length}). Do not repeat them:\n${lines.join('\n')}`
}

function describeEffect(record: CallRecord): string {
  const { call, changes, result } = record
  const what = changes[0] ? `${call.tool} ${changes[0].path}` : brief(describeCall(call.tool, argsOf(record)), 160)
  const doubt = result?.data.status === 'error' ? ' (failed, perhaps partway)' : ' (outcome unknown)'
  return `- line ${call.line}: ${what}${result?.data.status === 'ok' ? '' : doubt}`
}
