// Reads a program's syntax tree to add the guest's hooks, on the same lines, and to learn what compiling it needs.
import type { Node } from '@babel/types'

export interface Instrumented {
  source: string
  /** Whether an engine can run the source as it is, with every promise tracked. */
  plain: boolean
  /** Every name that may be a variable, if `inspecting`. */
  names: string[]
}

type Insertion = [offset: number, text: string]

function walk(node: Node, visit: (node: Node, key: string, parent?: Node) => void, key = '', parent?: Node): void {
  visit(node, key, parent)
  for (const [name, member] of Object.entries(node)) {
    if (typeof member !== 'object') continue
    for (const child of Array.isArray(member) ? member : [member]) {
      if (typeof child?.type === 'string') walk(child, visit, name, node)
    }
  }
}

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
    [argument.start as number, ' __dshThrown(('],
    [argument.end as number, callee ? '), true)' : '))'],
  ]
}

/** QuickJS gives a pattern no position of its own, only that of the last name that was read before it. */
function patternHook(node: Node, parent?: Node): Insertion[] {
  if (node.type !== 'VariableDeclaration' || parent?.type !== 'BlockStatement') return []
  return node.declarations.some(({ id }) => id.type !== 'Identifier') ? [[node.start as number, ';__dshThrown;']] : []
}

/** Any call may turn out to reach a tool, so each one offers the guest a way to read its scope. */
function scopeHook(node: Node): Insertion[] {
  if (node.type !== 'CallExpression' && node.type !== 'OptionalCallExpression') return []
  const comma = node.arguments.length > 0 && node.extra?.trailingComma === undefined ? ',' : ''
  return [[(node.end as number) - 1, `${comma}...__dshScope((__dshName) => eval(__dshName))`]]
}

function isVariable(node: Node, key: string, parent?: Node): boolean {
  const isMemberName = (key === 'property' || key === 'key') && !(parent && 'computed' in parent && parent.computed)
  return node.type === 'Identifier' && node.name !== 'arguments' && !isMemberName
}

export function instrument(source: string, ast: Node, inspecting: boolean): Instrumented {
  const insertions: Insertion[] = []
  const names = new Set<string>()
  let asyncFunctions = 0
  let typed = false
  walk(ast, (node, key, parent) => {
    typed ||= needsCompiler(node)
    if ('async' in node && node.async) asyncFunctions++
    insertions.push(...throwHook(node), ...patternHook(node, parent), ...(inspecting ? scopeHook(node) : []))
    if (inspecting && 'name' in node && isVariable(node, key, parent)) names.add(node.name as string)
  })
  insertions.sort((a, b) => a[0] - b[0])
  const pieces = insertions.map(([offset, text], index) => source.slice(insertions[index - 1]?.[0] ?? 0, offset) + text)
  return {
    source: pieces.join('') + source.slice(insertions.at(-1)?.[0] ?? 0),
    // The guest itself watches the promise of the outermost function.
    plain: !typed && asyncFunctions === 1,
    names: [...names],
  }
}
