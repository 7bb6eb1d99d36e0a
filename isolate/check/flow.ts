import type { Function as FunctionNode, Node } from '@babel/types'
import { type Call, isCall, isFunction, isMember, methodCall, uncast } from './syntax.ts'
import type { Tree, Variable } from './tree.ts'

/** An expression that a variable takes its value from. With `part`, it takes an element or a field of it. */
export interface Source {
  node: Node
  part: boolean
}

export const isReduce = (name: string | undefined): boolean => name === 'reduce' || name === 'reduceRight'

export function sourcesOf(tree: Tree, variable: Variable): Source[] {
  return [...variable.declarations, ...variable.writes].flatMap((target) => sourcesOfTarget(tree, target))
}

/** `target` is a name or a pattern that is being given a value. */
export function sourcesOfTarget(tree: Tree, target: Node): Source[] {
  const root = tree.patternRoot(target)
  const part = root !== target
  const owner = tree.parent(root)
  if (owner?.type === 'AssignmentExpression') return [{ node: owner.right, part }]
  if (owner?.type === 'VariableDeclarator' && owner.init) return [{ node: owner.init, part }]
  if (isFunction(owner)) return argumentsOf(tree, owner, (owner.params as Node[]).indexOf(root), part)
  const loop = owner?.type === 'VariableDeclarator' ? tree.parent(tree.parent(owner) as Node) : owner
  return loop?.type === 'ForOfStatement' ? [{ node: loop.right, part: true }] : []
}

function argumentsOf(tree: Tree, fn: FunctionNode, index: number, part: boolean): Source[] {
  if (index < 0) return []
  return callsOf(tree, fn).flatMap(({ call, direct }): Source[] => {
    const method = direct ? undefined : methodCall(call)
    const accumulates = isReduce(method?.name) && index === 0
    if (method && !accumulates) return [{ node: method.receiver, part: true }]
    const node = call.arguments[accumulates ? 1 : index]
    return node ? [{ node, part }] : []
  })
}

/** The calls of a function, and those that are handed it. */
export function callsOf(tree: Tree, fn: Node): { call: Call; direct: boolean }[] {
  const holder = fn.type === 'FunctionDeclaration' ? fn : tree.parent(fn)
  const name = holder && 'id' in holder && holder.id ? tree.variable(holder.id) : undefined
  return [fn, ...(name?.reads ?? [])].flatMap((use) => {
    const [call, operand] = tree.user(use)
    return isCall(call) ? [{ call, direct: call.callee === operand }] : []
  })
}

/** The parameters of a function that is written in place or named. None for any other value. */
export function parametersOf(tree: Tree, expression: Node): Node[] {
  const node = uncast(expression)
  const name = tree.variable(node)?.declarations[0]
  const declared = name && tree.parent(name)
  const isNamed = declared?.type === 'FunctionDeclaration' && declared.id === name
  const fn = isNamed ? declared : uncast(tree.initializer(node) ?? node)
  return isFunction(fn) ? fn.params : []
}

/** The tool call, or failing that the mention of `tools` or `args`, that a value or a pattern goes back to. */
export function originOf(tree: Tree, expression: Node, seen = new Set<Node>()): Call | 'sdk' | undefined {
  const node = uncast(expression)
  if (seen.has(node)) return undefined
  seen.add(node)
  const first = (nodes: Node[]): Call | 'sdk' | undefined =>
    nodes.reduce<Call | 'sdk' | undefined>((found, next) => found ?? originOf(tree, next, seen), undefined)
  if (node.type === 'AwaitExpression' || node.type === 'SpreadElement') return first([node.argument])
  if (node.type === 'ArrayExpression') return first(node.elements.filter((element) => element !== null))
  if (node.type === 'LogicalExpression') return first([node.left, node.right])
  if (node.type === 'ArrowFunctionExpression') return first([node.body])
  if (isMember(node)) return first([node.object])
  if (isCall(node)) {
    if (tree.calledGlobal(node).startsWith('tools.')) return node
    // What a callback returns says more than what it is mapped over.
    return first([...node.arguments.filter(isFunction), node.callee, ...node.arguments])
  }
  if (/^(tools|args)$/.test(tree.globalPath(node) ?? '') || tree.isCarried(node)) return 'sdk'
  const variable = tree.variable(node)
  const sources = variable
    ? sourcesOf(tree, variable)
    : node.type.endsWith('Pattern')
      ? sourcesOfTarget(tree, node)
      : []
  return first(sources.map((source) => source.node))
}
