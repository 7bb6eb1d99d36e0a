import type { ProgramError } from '../../seams/code-runtime.ts'
import type { Refusal } from './rule.ts'

const MAX_MISTAKES = 25
const MAX_SIGNATURES = 6
const LINE_CHARS = 160
const MESSAGE_CHARS = 500
const SIGNATURE_CHARS = 1200

const clip = (text: string, chars: number): string =>
  (text.length > chars ? `${text.slice(0, chars)}…` : text).toWellFormed()

/** All the mistakes in one message of bounded size, in the order of their lines. */
export function report(code: string, mistakes: Refusal[]): ProgramError | undefined {
  const distinct = new Map(mistakes.map((mistake) => [`${mistake.line} ${mistake.message}`, mistake]))
  const sorted = [...distinct.values()].sort((a, b) => a.line - b.line)
  if (!sorted[0]) return undefined
  const lines = code.split('\n')
  const shown = sorted.slice(0, MAX_MISTAKES)
  const parts = shown.map(({ line, message }, index) => {
    const text =
      shown[index + 1]?.line === line ? '' : `\n  ${line} | ${clip(lines[line - 1]?.trim() ?? '', LINE_CHARS)}`
    return `Line ${line}: ${clip(message, MESSAGE_CHARS)}${text}`
  })
  if (sorted.length > shown.length) parts.push(`And ${sorted.length - shown.length} more.`)
  const signatures = [...new Set(shown.flatMap(({ signature }) => signature ?? []))].slice(0, MAX_SIGNATURES)
  if (signatures.length > 0) parts.push('', ...signatures.map((signature) => clip(signature, SIGNATURE_CHARS)))
  return { kind: 'type', line: sorted[0].line, message: parts.join('\n') }
}
