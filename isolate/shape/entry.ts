import type { ExportDefaultDeclaration, Function as FunctionNode, Node, Program } from '@babel/types'
import type MagicString from 'magic-string'
import { blank } from './lines.ts'
import { parseExpression } from './parse.ts'
import { endOf, isKey, startOf, walk } from './tree.ts'

interface Declared {
  name: string
  fn: FunctionNode
}

const DEFAULT_EXPORT = '__default'

/** Makes the program return its value: that of an entry function which nothing calls, or its last expression. */
export function returnValue(
  program: Program,
  statements: Node[],
  defaultExport: ExportDefaultDeclaration | undefined,
  edit: MagicString,
): void {
  const last = statements.at(-1) ?? program.directives.findLast(({ value }) => value.value !== 'use strict')
  if (!last) return
  const functions = statements.flatMap(declaredFunctions)
  const entry = defaultExport
    ? bindDefaultExport(defaultExport, functions, statements, edit)
    : uncalledEntry(functions, statements)
  // Function declarations are hoisted, so a call above them can still be the last thing that happens.
  const lastRun = statements.findLast(({ type }) => type !== 'FunctionDeclaration') ?? last
  if (entry === undefined) returnLast(lastRun, functions, edit)
  else if (last.type === 'ReturnStatement') edit.appendLeft(startOf(last), `;await ${entry};`)
  else edit.appendLeft(endOf(last), `;return ${entry};`)
}

function uncalledEntry(functions: Declared[], statements: Node[]): string | undefined {
  const lone = statements.length === 1 && functions.length === 1
  const entry = lone ? functions[0] : functions.findLast(({ name }) => name === 'main')
  return entry && !isUsed(entry, statements) ? entry.name + argumentsFor(entry.fn) : undefined
}

/** Turns the export into a declaration, and gives the expression for its value unless the program calls it itself. */
function bindDefaultExport(
  node: ExportDefaultDeclaration,
  functions: Declared[],
  statements: Node[],
  edit: MagicString,
): string | undefined {
  const value = node.declaration
  const valueStart = (value.extra?.parenStart as number | undefined) ?? startOf(value)
  const keywords = blank(edit.original.slice(startOf(node), valueStart))
  const declaration = 'id' in value && value.type.endsWith('Declaration') && value.id
  edit.update(startOf(node), valueStart, `;${declaration ? '' : `const ${DEFAULT_EXPORT} =`}${keywords}`)
  edit.appendLeft(endOf(node), ';')
  const name = declaration ? declaration.name : value.type === 'Identifier' && value.name
  const named = functions.find((declared) => declared.name === name)
  if (named) return isUsed(named, statements) ? undefined : named.name + argumentsFor(named.fn)
  if (declaration) return uncalledEntry(functions, statements)
  const fn = asFunction(value)
  return DEFAULT_EXPORT + (fn ? argumentsFor(fn) : '')
}

function returnLast(last: Node, functions: Declared[], edit: MagicString): void {
  const text = edit.original.slice(startOf(last), endOf(last))
  // `{ a, b }` parses as a block, but is meant as an object.
  const isObject = last.type === 'BlockStatement' && last.body.length > 0 && parseExpression(text)
  if (last.type !== 'ExpressionStatement' && last.type !== 'Directive' && !isObject) return
  const value = last.type === 'ExpressionStatement' ? last.expression : last
  const fn = asFunction(value) ?? functions.find(({ name }) => value.type === 'Identifier' && value.name === name)?.fn
  edit.appendLeft(startOf(last), ';return (')
  edit.appendLeft(endOf(last) - (text.endsWith(';') ? 1 : 0), `)${fn ? argumentsFor(fn) : ''};`)
  // `void main()` only says that nothing waits for the call.
  if (value.type === 'UnaryExpression' && value.operator === 'void' && value.argument.type === 'CallExpression') {
    edit.update(startOf(value), startOf(value) + 'void'.length, ' ')
  }
}

function asFunction(node: Node | null | undefined): FunctionNode | undefined {
  switch (node?.type) {
    case 'FunctionDeclaration':
    case 'FunctionExpression':
    case 'ArrowFunctionExpression':
      return node
    case 'TSAsExpression':
    case 'TSSatisfiesExpression':
      return asFunction(node.expression)
    default:
      return undefined
  }
}

function declaredFunctions(statement: Node): Declared[] {
  if (statement.type === 'ExportDefaultDeclaration') return declaredFunctions(statement.declaration)
  if (statement.type === 'FunctionDeclaration') return statement.id ? [{ name: statement.id.name, fn: statement }] : []
  if (statement.type !== 'VariableDeclaration') return []
  return statement.declarations.flatMap(({ id, init }) => {
    const fn = asFunction(init)
    return fn && id.type === 'Identifier' ? [{ name: id.name, fn }] : []
  })
}

/** Whether code outside the function mentions it, other than to declare or export it. */
function isUsed({ name, fn }: Declared, statements: Node[]): boolean {
  let used = false
  for (const statement of statements) {
    walk(statement, (node, parent) => {
      if (node === fn || shadows(node, name, statements)) return false
      if (node.type !== 'Identifier' || node.name !== name || isKey(node, parent)) return true
      const declares = parent?.type === 'ExportDefaultDeclaration' || (parent && 'id' in parent && parent.id === node)
      used ||= !declares && parent?.type !== 'TSTypeQuery'
      return false
    })
  }
  return used
}

function shadows(node: Node, name: string, topLevel: Node[]): boolean {
  const binds = (id: Node): boolean => id.type === 'Identifier' && id.name === name
  if (node.type !== 'BlockStatement' || topLevel.includes(node)) return asFunction(node)?.params.some(binds) ?? false
  return node.body.some((inner) => inner.type === 'VariableDeclaration' && inner.declarations.some((d) => binds(d.id)))
}

/** Entry functions written for other harnesses expect `tools`, or an object that holds it. A saved program's gets `args`. */
function argumentsFor({ params: [first] }: FunctionNode): string {
  if (first?.type === 'Identifier' && first.name === 'tools') return '(tools)'
  return first?.type === 'ObjectPattern'
    ? '({ tools, store, console, ...globalThis.args })'
    : first
      ? '(globalThis.args)'
      : '()'
}
