// How the result of a call is shown to a person, in every front end.
import { isObject } from '../../base/json.ts'
import { fitSections } from '../../base/report/fit.ts'
import { joinSections, plainSection, valueSections } from '../../base/report/sections.ts'
import { cleanCommandOutput } from '../../base/report/terminal-text.ts'
import { plural } from '../../base/text.ts'
import type { Json } from '../../seams/json.ts'
import type { CallRecord } from '../../seams/records.ts'

/** How a call's command or job failed, such as `exit 226`. The call itself succeeded, and its status is `ok`. */
export function commandFailureOf({ call, start, result, pipelineFailure }: CallRecord): string | undefined {
  // A large result is read from disk when it is looked at, so only those of commands are.
  if (start?.data.effects !== 'shell' && call.tool !== 'job_output') return undefined
  const value = result?.data.value
  if (!isObject(value) || value.exitCode === undefined || value.running === true) return undefined
  if (value.timedOut) return 'timed out'
  if (value.exitCode !== 0) return value.exitCode === null ? 'ended by a signal' : `exit ${value.exitCode}`
  return typeof pipelineFailure === 'number' ? `exit ${pipelineFailure} inside its pipeline` : undefined
}

/** All that a command printed, without terminal codes. Empty for any other result. */
export function commandOutputOf(result: Json | undefined): string {
  const streams = isObject(result) ? [result.stdout, result.stderr, result.output] : []
  const texts = streams.map((stream) => (typeof stream === 'string' ? cleanCommandOutput(stream).trimEnd() : ''))
  return texts.filter(Boolean).join('\n')
}

export function lastLinesOf(result: Json | undefined, count = 10): string[] {
  const output = commandOutputOf(result)
  return output === ''
    ? []
    : output
        .split(/\r?\n/)
        .slice(-count)
        .map((line) => line.slice(0, 300).toWellFormed())
}

/** A value as the model's report lays it out, in at most about `budget` characters. */
export function resultText(value: Json, budget = Infinity): string {
  const sections =
    typeof value === 'string' ? [plainSection(cleanCommandOutput(value))] : valueSections(value, cleanCommandOutput)
  if (budget === Infinity) return joinSections(sections)
  return fitSections(sections, budget, ({ length }) => `… ${plural(length, 'more character')}`)
}

/** The layout of `resultText` with terminal codes left in, for an audit, which spells them out. */
export function exactResultText(value: Json): string {
  return typeof value === 'string' ? value : joinSections(valueSections(value, (text) => text))
}
