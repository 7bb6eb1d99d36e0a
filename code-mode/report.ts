import { describeEffects } from '../base/effects.ts'
import { brief, lineOf } from '../base/text.ts'
import type { ProgramError } from '../seams/code-runtime.ts'
import type { Json } from '../seams/json.ts'
import type { CallRecord } from '../seams/records.ts'
import { bound, valueText } from '../tools/core/registry.ts'
import type { ProgramRun } from './live.ts'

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
    describeEffects(about.calls()),
    ...(stored.length > 0 ? [`These keys are now in the store: ${brief(stored.join(', '), 500)}`] : []),
  ].join('\n\n')
}

function place({ line }: ProgramError, code: string): string {
  return line === undefined ? '.' : ` at line ${line}: ${brief(lineOf(code, line), 200)}`
}
