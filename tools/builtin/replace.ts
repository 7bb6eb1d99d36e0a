import { distance } from 'fastest-levenshtein'
import { DshError } from '../../kernel/index.ts'

export interface Replacement {
  old_string: string
  new_string: string
  replace_all?: boolean
}

const toLf = (text: string): string => text.replaceAll('\r\n', '\n')

/** Replaces text whatever its line endings, and leaves every other character alone. `path` is for errors. */
export function replace(text: string, path: string, edit: Replacement): { text: string; replacements: number } {
  if (edit.old_string === '') throw new DshError('edit-empty', 'old_string is empty. To make a whole file, use write.')
  // Whoever spells out a carriage return means it.
  const exact = edit.old_string.includes('\r') && text.includes(edit.old_string)
  const [haystack, needle] = exact ? [text, edit.old_string] : [toLf(text), toLf(edit.old_string)]
  const starts: number[] = []
  for (
    let at = haystack.indexOf(needle);
    at >= 0;
    at = haystack.indexOf(needle, at + (edit.replace_all ? needle.length : 1))
  ) {
    starts.push(at)
  }
  if (starts.length === 0)
    throw new DshError('edit-no-match', `old_string does not occur in ${path}.${nearestText(haystack, needle)}`)
  if (starts.length > 1 && !edit.replace_all) {
    throw new DshError(
      'edit-ambiguous',
      `old_string occurs ${starts.length} times in ${path}. Include more lines, or set replace_all.`,
    )
  }
  const original = exact ? (offset: number) => offset : offsetsIn(text)
  const multiline = !exact && edit.new_string.includes('\n')
  // If the old text had the wrong endings, so has the new.
  const added = !exact && edit.old_string.includes('\r\n') ? toLf(edit.new_string) : edit.new_string
  let result = ''
  let done = 0
  for (const start of starts) {
    const from = original(start)
    const crlf = multiline && endsInCrlf(text, from)
    result += text.slice(done, from) + (crlf ? toLf(added).replaceAll('\n', '\r\n') : added)
    done = original(start + needle.length)
  }
  return { text: result + text.slice(done), replacements: starts.length }
}

/** Maps rising offsets in the LF form of a text to offsets in the text. */
function offsetsIn(text: string): (offset: number) => number {
  let passed = 0
  let next = text.indexOf('\r\n')
  return (offset) => {
    while (next >= 0 && next < offset + passed) {
      passed++
      next = text.indexOf('\r\n', next + 2)
    }
    return offset + passed
  }
}

/** Of the line at an offset, or of the one before if that has no ending. */
function endsInCrlf(text: string, offset: number): boolean {
  const end = text.indexOf('\n', offset)
  return text[(end >= 0 ? end : text.lastIndexOf('\n')) - 1] === '\r'
}

function nearestText(text: string, wanted: string): string {
  const lines = text.split('\n', 50_000)
  const probes = wanted.trim().split('\n')
  const clip = (line = ''): string => line.trim().slice(0, 200)
  const cost = (start: number): number =>
    probes.slice(0, 5).reduce((sum, probe, index) => sum + distance(clip(probe), clip(lines[start + index])), 0)
  let best = { start: 0, cost: Infinity }
  for (const start of lines.keys()) {
    const here = cost(start)
    if (here < best.cost) best = { start, cost: here }
  }
  const shown = lines.slice(best.start, best.start + Math.min(probes.length, 20)).map((line) => line.slice(0, 300))
  return text === '' ? ' The file is empty.' : ` The nearest text is at line ${best.start + 1}:\n${shown.join('\n')}`
}
