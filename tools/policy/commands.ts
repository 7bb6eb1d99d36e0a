import { posix } from 'node:path'
import picomatch from 'picomatch'
import { forEachChild, parse } from 'unbash'

/** One simple command of a script. A word whose value is known only at run time is undefined. */
export interface Part {
  words: (string | undefined)[]
}

export interface Script {
  parts: Part[]
  /** Whether it does more than its parts say: it sets variables, writes through a redirect, or did not parse. */
  opaque: boolean
}

interface Node {
  type?: string
  value?: string
  text?: string
  operator?: string
  name?: Node
  args?: Node[]
  target?: Node
  parts?: Node[]
  errors?: unknown[]
}

/** Programs that run their arguments. */
export const wrappers =
  /^(sudo|doas|env|command|builtin|exec|eval|time|timeout|nice|nohup|setsid|stdbuf|xargs|find|watch|(ba|da|z)?sh)$/

/** Syntax that can set a variable such as PATH, or a function, and so change what an allowed name runs. */
const defines = /^(Assignment|Function|For|Select|Coproc|Arithmetic\w*)$/

export function parseScript(source: string): Script {
  const script: Script = { parts: [], opaque: false }
  const visit = (node: Node): void => {
    if (node.errors?.length || defines.test(node.type ?? '') || writes(node)) script.opaque = true
    if (node.type === 'Command' && node.name)
      script.parts.push({ words: [node.name, ...(node.args ?? [])].map(literal) })
    forEachChild(node as Parameters<typeof forEachChild>[0], (child) => void visit(child as Node))
  }
  visit(parse(source) as Node)
  return script
}

function writes({ type, operator = '', target }: Node): boolean {
  if (type !== 'Redirect' || !operator.includes('>')) return false
  return !(target?.value === '/dev/null' || (operator === '>&' && /^(\d+|-)$/.test(target?.value ?? '')))
}

function literal(word: Node): string | undefined {
  const fixed = (part: Node): boolean =>
    ['Literal', 'SingleQuoted', 'AnsiCQuoted'].includes(part.type ?? '') ||
    (part.type === 'DoubleQuoted' && (part.parts ?? []).every(fixed))
  return (word.parts ?? []).every(fixed) ? word.value : undefined
}

/** Whether a command begins with the words of a rule, each of which is a glob. */
export function beginsWith({ words }: Part, rule: string): boolean {
  return wordsOf(rule).every((pattern, index) => pattern === '*' || fits(words[index], pattern))
}

/** Whether a command might run what a rule names: also by a path, behind a wrapper, or with options in between. */
export function mightRun({ words }: Part, rule: string): boolean {
  const [program = '', ...rest] = wordsOf(rule)
  const [first, ...args] = words
  if (first === undefined) return true
  const name = posix.basename(first)
  if (fitsAnyCase(name, posix.basename(program))) {
    let next = 0
    for (const word of args)
      if (next < rest.length && (word === undefined || fitsAnyCase(word, rest[next] ?? ''))) next++
    if (rest.slice(next).every((pattern) => pattern === '*')) return true
  }
  if (!wrappers.test(name.toLowerCase())) return false
  return args.some((word, index) =>
    word && /\s/.test(word)
      ? parseScript(word).parts.some((part) => mightRun(part, rule))
      : word !== undefined && mightRun({ words: args.slice(index) }, rule),
  )
}

/** For each part of a script, the plain words that it begins with. Empty if no rules on commands could allow it. */
export function ruleWords(source: string): string[] {
  const { parts, opaque } = parseScript(source)
  const starts = parts.map(({ words }) => {
    const end = words.findIndex((word) => !/^[\w./:=@+-]+$/.test(word ?? ''))
    return words.slice(0, end < 0 ? undefined : end).join(' ')
  })
  return opaque || starts.includes('') ? [] : [...new Set(starts)]
}

function wordsOf(rule: string): string[] {
  return rule.trim().split(/\s+/)
}

/** An option keeps its case, because `-d` and `-D` are different options. */
function fitsAnyCase(word: string, pattern: string): boolean {
  return fits(word, pattern) || (!pattern.startsWith('-') && fits(word.toLowerCase(), pattern.toLowerCase()))
}

function fits(word: string | undefined, pattern: string): boolean {
  return (
    word !== undefined &&
    (word === pattern || (word !== '' && picomatch.isMatch(word, pattern, { bash: true, dot: true })))
  )
}
