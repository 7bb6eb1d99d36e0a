// What a model reads of a call that it made itself. A program's report is built by code mode from the same pieces.
import { isRunCode } from '../../base/calls.ts'
import { isObject } from '../../base/json.ts'
import { cutNotes } from '../../base/report/cut-notes.ts'
import { fitSections, type Gap } from '../../base/report/fit.ts'
import { plainSection, type Section, valueSections } from '../../base/report/sections.ts'
import type { CallOutcome } from '../../seams/events.ts'
import type { Json } from '../../seams/json.ts'
import type { Tool } from '../../seams/tools.ts'

/** A result as one plain text, which is what `read_output` gives for the id of its call. */
export function valueText(tool: Tool | undefined, value: Json | undefined): string {
  return tool?.render?.(value) ?? (typeof value === 'string' ? value : JSON.stringify(value ?? null))
}

export function resultSections(tool: Tool | undefined, { value = null, error }: CallOutcome): Section[] {
  if (error) return [{ ...plainSection(error.message), head: 'Error: ' }]
  return tool?.render || typeof value === 'string' ? [plainSection(valueText(tool, value))] : valueSections(value)
}

export function resultText(
  tool: Tool | undefined,
  outcome: CallOutcome & { id: number },
  { budget, hasReadOutput }: { budget: number; hasReadOutput: boolean },
): { text: string; isError: boolean } {
  const notes = (outcome.notes ?? []).map((note) => `\nNote: ${note}`).join('')
  // A program's report has been fitted to the budget already.
  if (tool && isRunCode(tool) && isObject(outcome.value) && !outcome.error)
    return { text: (valueText(tool, outcome.value) + notes).toWellFormed(), isError: outcome.value.ok === false }
  const sections = resultSections(tool, outcome)
  const describeGap = hasReadOutput
    ? cutNotes(outcome.id, budget, () => sections.length === 1 && !sections[0]?.isJson)
    : ({ length }: Gap) => `[${length} characters cut. Ask for a smaller part.]`
  return { text: (fitSections(sections, budget, describeGap) + notes).toWellFormed(), isError: outcome.status !== 'ok' }
}
