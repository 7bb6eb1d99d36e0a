import type { Node } from '@babel/types'
import MagicString from 'magic-string'
import { parseSubmitted } from './parse.ts'
import { endOf, startOf, walk } from './tree.ts'

/** Spaces in place of everything but line ends. */
export const blank = (text: string): string => text.replace(/[^\n]/g, ' ')

export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split('\n').length

const ODD_BREAK = /\r(?!\n)|[\u2028\u2029]/g
const ODD_BREAK_OR_ESCAPE = /\\\r\n|\\?(?:\r(?!\n)|[\u2028\u2029])|\\./g
const ESCAPED: Record<string, string> = { '\r': '\\n', '\u2028': '\\u2028', '\u2029': '\\u2029' }
const ENDS_IN_SEMICOLON =
  /^((Expression|Return|Throw|Break|Continue|DoWhile|Debugger)Statement|(Variable|Import|ExportDefault|TSTypeAlias)Declaration|Directive|Class(Private)?Property|TS\w+Signature)$/

/**
 * JavaScript also ends a line at a lone CR, U+2028 and U+2029, where editors and models do not.
 * Rewrites a program to mean the same without them.
 */
export function removeOddLineBreaks(text: string): string {
  if (text.search(ODD_BREAK) < 0) return text
  const file = parseSubmitted(text)
  const edit = new MagicString(text)
  const rewrite = (start: number, end: number, change: (old: string) => string): void => {
    if (start < end) edit.update(start, end, change(text.slice(start, end)))
  }
  for (const { start = 0, end = 0 } of file.comments ?? []) rewrite(start, end, blank)
  walk(file.program, (node, parent) => {
    if (/^(StringLiteral|DirectiveLiteral|TemplateElement)$/.test(node.type)) {
      rewrite(startOf(node), endOf(node), escapeOddBreaks)
    } else if (needsSemicolon(node, parent) && !/[;,]/.test(text.charAt(endOf(node) - 1))) {
      edit.appendRight(endOf(node), ';')
    }
  })
  return edit.toString().replace(ODD_BREAK, ' ')
}

function escapeOddBreaks(literal: string): string {
  // After a backslash, a break continues the line and stands for nothing.
  return literal.replace(ODD_BREAK_OR_ESCAPE, (found) => ESCAPED[found] ?? (ESCAPED[found.slice(1)] ? '' : found))
}

function needsSemicolon(node: Node, parent: Node | undefined): boolean {
  const inLoopHead = parent?.type.startsWith('For') && 'body' in parent && parent.body !== node
  return ENDS_IN_SEMICOLON.test(node.type) && !inLoopHead
}
