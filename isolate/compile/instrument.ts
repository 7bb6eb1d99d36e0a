// Reads a program's syntax tree to add the guest's hooks, on the same lines, and to learn what compiling it needs.
import type { Node } from '@babel/types'
import MagicString from 'magic-string'
import type { Engine } from '../../seams/code-runtime.ts'
import { endOf, isKey, startOf, walk } from '../shape/tree.ts'

export interface Instrumented {
  source: string
  /** Whether an engine can run the source as it is, with every promise tracked. */
  plain: boolean
  /** Every name that may be a variable, if `inspecting`. */
  names: string[]
}

export interface Instrumenting {
  inspecting: boolean
  engine: Engine
  /** More hooks, each between two statements. */
  between?: Insertion[]
  /** Set for the functions of earlier programs. Their calls count as made on the line that called the function. */
  carried?: boolean
}

export type Insertion = [offset: number, text: string]

/** Errs towards compiling: a class may hold TypeScript that is only a flag in the tree. */
function needsCompiler(node: Node): boolean {
  if (node.type === 'VariableDeclaration') return !!node.declare || node.kind.endsWith('using')
  if (node.type === 'Identifier') return !!node.optional
  return node.type.startsWith('TS') || node.type === 'ClassBody'
}

/** A built-in error carries its own line. Anything else that is thrown has its line noted. */
function throwHook(node: Node): Insertion[] {
  if (node.type !== 'ThrowStatement') return []
  const { argument } = node
  const callee = argument.type === 'NewExpression' ? argument.callee : undefined
  if (callee?.type === 'Identifier' && /^(Type|Range)?Error$/.test(callee.name)) return []
  return [
    [startOf(argument), ' __dshThrown(('],
    [endOf(argument), callee ? '), true)' : '))'],
  ]
}

/** A call that names its tool says which line it is on: the line where that name ends. */
function callHook(node: Node): Insertion[] {
  if (node.type !== 'CallExpression' || node.callee.type !== 'MemberExpression') return []
  let root: Node = node.callee
  while (root.type === 'MemberExpression') root = root.object
  const [argument] = node.arguments
  if (root.type !== 'Identifier' || root.name !== 'tools' || !argument || argument.type === 'SpreadElement') return []
  return [
    [startOf(argument), `__dshCall(${node.callee.loc?.end.line}, (`],
    [endOf(argument), '))'],
  ]
}

/** QuickJS gives a pattern no position of its own, only that of the last name that was read before it. */
function patternHook(node: Node, parent?: Node): Insertion[] {
  if (node.type !== 'VariableDeclaration' || parent?.type !== 'BlockStatement') return []
  return node.declarations.some(({ id }) => id.type !== 'Identifier') ? [[startOf(node), ';__dshThrown;']] : []
}

/** Any call may turn out to reach a tool, so each one offers the guest a way to read its scope. */
function scopeHook(node: Node): Insertion[] {
  if (node.type !== 'CallExpression' && node.type !== 'OptionalCallExpression') return []
  const comma = node.arguments.length > 0 && node.extra?.trailingComma === undefined ? ',' : ''
  return [[endOf(node) - 1, `${comma}...__dshScope((__dshName) => eval(__dshName))`]]
}

/**
 * QuickJS cannot compile a `yield` in the head of a `for...of`, which is also what an `await` there is compiled to.
 * So the items are computed just before the loop, on their own lines.
 */
function hoistItems(edit: MagicString, statement: Node): void {
  let loop = statement
  while (loop.type === 'LabeledStatement') loop = loop.body
  if (loop.type !== 'ForOfStatement' || loop.await) return
  const start = startOf(statement)
  const from = startOf(loop.right)
  const to = endOf(loop.right)
  if (!/\b(await|yield)\b/.test(edit.original.slice(from, to))) return
  const head = edit.original.slice(start, from)
  // The head's line breaks stay behind, unless a comment or a string may need them.
  const breaks = /\/\/|`|\\/.test(head) ? [] : [...head.matchAll(/\r?\n/g)]
  for (const { index, 0: text } of breaks) edit.update(start + index, start + index + text.length, ' ')
  edit.appendLeft(start, `{ const __dshItems = (${'\n'.repeat(breaks.length)}`).prependRight(start, '); ')
  edit.appendLeft(from, ' __dshItems').move(start, from, to).prependLeft(endOf(loop), ' }')
}

export function instrument(source: string, ast: Node, options: Instrumenting): Instrumented {
  const { inspecting, engine, between = [], carried } = options
  const edit = new MagicString(source)
  for (const [offset, text] of between) edit.appendLeft(offset, text)
  const names = new Set<string>()
  let asyncFunctions = 0
  let typed = false
  walk(ast, (node, parent) => {
    typed ||= needsCompiler(node)
    if ('async' in node && node.async) asyncFunctions++
    if (engine === 'quickjs' && parent?.type !== 'LabeledStatement') hoistItems(edit, node)
    const hooks = [
      ...throwHook(node),
      ...patternHook(node, parent),
      ...(inspecting ? scopeHook(node) : []),
      ...(carried ? [] : callHook(node)),
    ]
    // What closes an inner node goes before what closes an outer one.
    for (const [offset, text] of hooks) edit[offset > startOf(node) ? 'prependLeft' : 'appendLeft'](offset, text)
    if (inspecting && node.type === 'Identifier' && node.name !== 'arguments' && !isKey(node, parent))
      names.add(node.name)
  })
  // The guest itself watches the promise of the outermost function.
  return { source: edit.toString(), plain: !typed && asyncFunctions === 1, names: [...names] }
}
