// Finds text that would not arrive as it was written. JavaScript reads '\d+\.txt' as "d+.txt", and `cp ${1}` as
// "cp 1". Both are valid, so nothing else would notice. Tagged templates see their raw text, and are left alone.
import type { Node } from '@babel/types'
import type { Mistake, Shaped } from '../shape/index.ts'
import { endOf, startOf, walk } from '../shape/tree.ts'

/** A backslash before one of these means something to a pattern, a shell or a path, and nothing to JavaScript. */
const DROPPED = /(?![bfnrtuvx])[\p{L}.()[\]{}|+*?^;<>&_ ]/u
/** `$\{name\}` and `\$\{name\}` are ways to keep a template from substituting. */
const ESCAPED_SUBSTITUTION = /\$\\?\{[^{}\\]*\\?\}|\$\\\{/g
/** Signs that `\b` is a word boundary or the start of a word, and not a backspace. */
const NOT_BACKSPACE = /\\b(?:[a-z]{2}|[\w([].*\\b)|\b(?:e?grep|rg|sed|perl|re\.\w+)\b/i
const PATTERN_NAME = /^(re|.*(pattern|regexp?))$/i
const FIX = 'Double each backslash, use String.raw`…`, or pass the text in `texts`.'

export function findLostEscapes({ ast, source }: Shaped): Mistake[] {
  const mistakes: Mistake[] = []
  const patterns = new Set<Node | undefined>()
  walk(ast.program, (node, parent) => {
    const passesOn = parent?.type === 'BinaryExpression' && patterns.has(parent)
    if (passesOn || isUsedAsPattern(parent)) patterns.add(node)
    const isTagged = parent?.type === 'TaggedTemplateExpression' && parent.quasi === node
    const isTemplate = node.type === 'TemplateLiteral' && !isTagged
    if (!isTemplate && node.type !== 'StringLiteral') return
    for (const piece of isTemplate ? node.quasis : [node]) {
      const lost = firstLostEscape(source.slice(startOf(piece), endOf(piece)), patterns.has(node))
      if (lost) mistakes.push({ line: lineOf(piece) + lost.linesBefore, message: `${lost.problem} ${FIX}` })
    }
    for (const part of isTemplate ? node.expressions : []) {
      if (part.type !== 'NumericLiteral' || !/^\d\d?$/.test(source.slice(startOf(part), endOf(part)))) continue
      const written = `\${${part.value}}`
      const message = `JavaScript turns ${written} into ${part.value}. Escape it as \\${written}, or pass the text in \`texts\`.`
      mistakes.push({ line: lineOf(part), message })
    }
  })
  return mistakes
}

const lineOf = (node: Node): number => node.loc?.start.line ?? 1

/** Whether the children of this node are given to `RegExp`, or to a property or variable named like a pattern. */
function isUsedAsPattern(user: Node | undefined): boolean {
  const isNamed = (name: Node): boolean => name.type === 'Identifier' && PATTERN_NAME.test(name.name)
  if (user?.type === 'NewExpression' || user?.type === 'CallExpression') return isNamed(user.callee)
  if (user?.type === 'ObjectProperty') return isNamed(user.key)
  return user?.type === 'VariableDeclarator' && isNamed(user.id)
}

function firstLostEscape(written: string, isPattern: boolean): { problem: string; linesBefore: number } | undefined {
  const text = written.replace(ESCAPED_SUBSTITUTION, (found) => found.replaceAll('\\', ' '))
  const meansBoundary = isPattern || (text.includes('\\b') && NOT_BACKSPACE.test(text))
  for (const { 0: found, index } of text.matchAll(/\\(?:[0-3][0-7]{2}|.)/gsu)) {
    const character = found.slice(1)
    const followsDrive = /^\W[A-Z]:\\[bfv]\w/.test(text.slice(Math.max(0, index - 3), index + 3))
    const becomesControl = /^[1-7]$/.test(character) || (character === 'b' && meansBoundary) || followsDrive
    // In a pattern, a `$` that text follows can only be meant as that character.
    const losesDollar = isPattern && /^\\\$(\w|\\\\[(.])/.test(text.slice(index, index + 5))
    if (!becomesControl && !losesDollar && !DROPPED.test(character)) continue
    const problem = `JavaScript turns ${found} into ${becomesControl ? 'a control character' : `"${character}", without the backslash`}.`
    return { problem, linesBefore: text.slice(0, index).split('\n').length - 1 }
  }
  return undefined
}
