import { tokenize } from 'sugar-high/lang/typescript'

export type TokenKind = 'keyword' | 'string' | 'constant' | 'property' | 'comment' | 'plain'
export type Token = [kind: TokenKind, text: string]

/** By the highlighter's token numbers. */
const kinds: Record<number, TokenKind> = { 1: 'keyword', 2: 'string', 3: 'constant', 4: 'property', 8: 'comment' }
const maxChars = 200_000

/** The tokens of each line of a program. */
export function highlight(code: string): Token[][] {
  const source = code.replaceAll('\r\n', '\n').replace(/\n$/, '')
  const found = source.length > maxChars ? [] : tokenize(source, {})
  // An audit must show the source exactly, whatever the highlighter made of it.
  const faithful = found.map(([, text]) => text).join('') === source
  const lines: Token[][] = [[]]
  for (const [type, text] of faithful ? found : [[0, source] as const]) {
    for (const [index, part] of text.split('\n').entries()) {
      if (index > 0) lines.push([])
      if (part !== '') lines.at(-1)?.push([kinds[type] ?? 'plain', part])
    }
  }
  return lines
}
