import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser/lib/esm/main.js'
import { DshError } from '../kernel/index.ts'
import { isObject } from './json.ts'

/** Parses a JSON object that may have comments and trailing commas. A text with nothing else gives an empty object. */
export function parseJsonc(text: string, file: string): Record<string, unknown> {
  const errors: ParseError[] = []
  const content: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {}
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split('\n').length
    const problem = printParseErrorCode(errors[0].error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase()
    throw new DshError('config-invalid', `${file} is not valid JSON: ${problem} on line ${line}.`)
  }
  if (!isObject(content)) throw new DshError('config-invalid', `${file} must hold a JSON object.`)
  return content
}
