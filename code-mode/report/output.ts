// The part of a report that the program itself produced: its error, what it printed, and its value.
import {
  type CleanText,
  fencedSection,
  fenceFor,
  fixedSection,
  plainSection,
  type Section,
  valueSections,
} from '../../base/report/sections.ts'
import { brief, lineOf } from '../../base/text.ts'
import type { ProgramError } from '../../seams/code-runtime.ts'
import type { Json } from '../../seams/json.ts'
import type { ProgramRun } from '../live.ts'

/** A printed text that is longer gets a share of the room for itself. Shorter ones in a row share one. */
const ownPartChars = 1000

/** How the parts of a report, and the notices around it, begin. */
const reportOpening =
  /^\s*(The (program|answer) |Commands that failed|Variables (from|to) |These keys are |Effects that have |No effects |\[Notice from dsh|\[\d+ characters cut|(Answer|Output|Value):\s*$)/

/** All that a program printed and returned, as one plain text. `read_output` gives it for the id of the program's call. */
export function plainOutput({ logs, value, error }: ProgramRun): string {
  const last = error?.message ?? value
  return [...logs, ...(last === undefined ? [] : [typeof last === 'string' ? last : JSON.stringify(last)])].join('\n')
}

/** The same run always gives the same sections, so that `read_output` can find a part again. */
export function outputSections(run: ProgramRun, code: string, clean: CleanText): Section[] {
  const { error, logs, value } = run
  const only = !error && logs.length + (value === undefined ? 0 : 1) === 1 ? (value ?? logs[0]) : undefined
  // One line needs no frame, unless it reads like one of the report's own.
  const isOneLine = typeof only === 'string' && !only.includes('\n') && !run.logValues?.size
  if (isOneLine && !reportOpening.test(clean(only))) return [plainSection(clean(only))]
  const parts = [
    error ? errorSections(error, code, clean) : [],
    printedSections(run, clean),
    value === undefined ? [] : returnedSections(value, logs.length > 0 ? 'Value:\n' : '', clean),
  ]
  return parts
    .filter((part) => part.length > 0)
    .flatMap((part, index) => (index === 0 ? part : [fixedSection('\n\n'), ...part]))
}

function errorSections({ kind, message, line }: ProgramError, code: string, clean: CleanText): Section[] {
  if (kind === 'syntax' || kind === 'type')
    return [{ ...plainSection(message), head: `The program was refused (${kind} error), and nothing ran.\n` }]
  const place = line === undefined ? '.' : ` at line ${line}: ${brief(lineOf(code, line), 200)}`
  const heading = `The program failed (${kind})${place}\n`
  const text = clean(message)
  return [text.includes('\n') ? fencedSection(heading, text) : { ...plainSection(text), head: heading }]
}

function returnedSections(value: Json, heading: string, clean: CleanText): Section[] {
  if (typeof value === 'string') return [fencedSection(heading, clean(value))]
  return [...(heading ? [fixedSection(heading)] : []), ...valueSections(value, clean)]
}

function printedSections({ logs, logValues, error }: ProgramRun, clean: CleanText): Section[] {
  if (logs.length === 0) return []
  const sections: Section[] = []
  let shortLines: Section | undefined
  for (const [index, printed] of logs.entries()) {
    const values = logValues?.get(index)
    const text = values ? '' : clean(printed)
    if (values || text.length > ownPartChars) {
      shortLines = undefined
      const parts = values ? printedValues(values, clean) : [plainSection(text)]
      const last = parts.at(-1)
      if (last && !(last.body + last.foot).endsWith('\n')) last.foot += '\n'
      for (const part of parts) sections.push(part)
    } else if (shortLines) shortLines.body += `${text}\n`
    else {
      shortLines = plainSection(`${text}\n`)
      sections.push(shortLines)
    }
  }
  const fence = fenceFor(sections.map(({ head, body, foot }) => head + body + foot))
  return [fixedSection(`Output${error ? ' so far' : ''}:\n${fence}\n`), ...sections, fixedSection(fence)]
}

function printedValues(values: Json[], clean: CleanText): Section[] {
  let separator = ''
  return values.flatMap((value) => {
    const parts = typeof value === 'string' ? [plainSection(clean(value))] : valueSections(value, clean)
    if (parts[0]) parts[0].head = separator + parts[0].head
    // A closing fence has its line to itself.
    separator = parts.at(-1)?.foot ? '\n' : ' '
    return parts
  })
}
