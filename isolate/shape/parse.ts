import * as babel from '@babel/parser'
import type { Expression, File } from '@babel/types'
import type { ProgramError } from '../../seams/code-runtime.ts'

const options: babel.ParserOptions = {
  sourceType: 'script',
  plugins: ['typescript'],
  attachComment: false,
  createImportExpressions: true,
  allowAwaitOutsideFunction: true,
  allowReturnOutsideFunction: true,
  allowImportExportEverywhere: true,
  allowUndeclaredExports: true,
}

export function parseScript(text: string): File {
  return babel.parse(text, options)
}

/** The expression that `text` is, if it is one. */
export function parseExpression(text: string): Expression | undefined {
  try {
    return babel.parseExpression(text, options)
  } catch {
    return undefined
  }
}

/** Also accepts `import.meta`, which is reported later, and a lone nameless function or object. */
export function parseSubmitted(text: string): File {
  try {
    const file = babel.parse(text, { ...options, errorRecovery: true })
    const error = file.errors?.find(({ reasonCode }) => reasonCode !== 'ImportMetaOutsideModule')
    if (error) throw error
    return file
  } catch (error) {
    const expression = parseExpression(text.trimEnd().replace(/;$/, ''))
    if (!expression) throw error
    const file = parseScript('')
    file.program.body.push({ type: 'ExpressionStatement', expression, start: expression.start, end: expression.end })
    return file
  }
}

const EXCERPT_CHARS = 200

/** `text` is what was being parsed. It has the lines of `code`, the program as submitted. */
export function describeSyntaxError(error: unknown, text: string, code: string): ProgramError {
  if (error instanceof RangeError) return { kind: 'syntax', message: 'The program is nested too deeply to parse.' }
  const { pos, message } = error as SyntaxError & { pos?: number }
  if (pos === undefined) throw error
  const before = text.slice(0, Math.min(pos, text.trimEnd().length)).split('\n')
  const lines = code.split('\n')
  const line = Math.min(before.length, lines.length)
  const column = (before.at(-1) as string).length + 1
  const from = Math.max(0, column - EXCERPT_CHARS / 2 - 1)
  const excerpt = (lines[line - 1] as string).slice(from, from + EXCERPT_CHARS)
  const reason = message.replace(/\.? \(\d+:\d+\)$/, '')
  const report = `${reason} at line ${line}, column ${column}.\n  ${line} | ${excerpt.trim().toWellFormed()}`
  return { kind: 'syntax', line, message: report + templateHint(reason, text.slice(0, pos + 1)) }
}

/** A backtick meant as text ends its template, and the parser stumbles soon after. */
function templateHint(reason: string, parsed: string): string {
  const suspect =
    /template/i.test(reason) || /`[^\n]*$|\$\{[^{}\n]*\}?$|```\w*\s*.*$/.test(parsed.slice(-EXCERPT_CHARS))
  return suspect
    ? '\nInside a template literal, escape each backtick as \\` and each literal ${ as \\${, or pass the text in `texts`.'
    : ''
}
