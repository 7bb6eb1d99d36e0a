import type { Node } from '@babel/types'
import { walk } from '../shape/tree.ts'
import type { Evidence } from './evidence.ts'
import { callsOf, parametersOf, sourcesOf } from './flow.ts'
import { guardsOf } from './guards.ts'
import {
  type Call,
  isCall,
  isEquality,
  isFunction,
  isMember,
  isNullish,
  keyOf,
  type Member,
  methodCall,
  takesPredicate,
  uncast,
} from './syntax.ts'
import type { Tree } from './tree.ts'
import { isNullishAt, truthOf } from './truth.ts'

const MAPS = /^(map|flatMap|forEach)$/

/** Whether a node is in a branch that a probe keeps from ever running. */
export function isDead(evidence: Evidence, node: Node): boolean {
  for (let inner: Node | undefined = node; inner; inner = evidence.tree.parent(inner)) {
    const parent = evidence.tree.parent(inner)
    // `absent?.method(argument)` skips its arguments.
    const skipped = parent?.type === 'OptionalCallExpression' && parent.callee !== inner
    if (skipped && evidence.isAbsent(parent.callee)) return true
  }
  return guardsOf(evidence.tree, node).some(({ test, needs }) =>
    needs === 'nullish' ? isNullishAt(evidence, test) === false : truthOf(evidence, test) === !needs,
  )
}

/** Whether a program that reads this expression is ready for it to be undefined. */
export function expectsAbsence(evidence: Evidence, node: Node, seen = new Set<Node>()): boolean {
  const { tree } = evidence
  if (isProbed(tree, node) || isUnderProbe(tree, node) || isFallback(tree, node) || isDead(evidence, node)) return true
  if (isMember(node) && isSelectedBy(tree, node.object, keyOf(node))) return true
  const [user, operand] = tree.user(node)
  switch (user?.type) {
    case 'ConditionalExpression':
    case 'AwaitExpression':
      return expectsAbsence(evidence, user, seen)
    case 'VariableDeclarator':
      return isOnlyProbed(evidence, user.id, seen)
    case 'AssignmentExpression':
      return (
        user.operator === '=' &&
        tree.parent(user)?.type === 'ExpressionStatement' &&
        isOnlyProbed(evidence, user.left, seen)
      )
    case 'ArrayExpression':
      return isSifted(evidence, user, seen)
    case 'ArrowFunctionExpression':
      return callersProbe(evidence, user, seen)
    case 'ReturnStatement':
      return callersProbe(evidence, tree.closest(user, isFunction) as Node, seen)
    default:
      return isCall(user) && calleeProbes(evidence, user, operand, seen)
  }
}

/** Whether an argument goes to a function of the program that is ready for it to be undefined. */
function calleeProbes(evidence: Evidence, call: Call, argument: Node, seen: Set<Node>): boolean {
  const index = (call.arguments as Node[]).indexOf(argument)
  const parameters = index < 0 ? [] : parametersOf(evidence.tree, call.callee)
  const parameter = parameters.find(({ type }, at) => at === index || type === 'RestElement')
  if (parameter?.type === 'RestElement') return isSifted(evidence, parameter.argument, seen)
  return parameter !== undefined && isOnlyProbed(evidence, parameter, seen)
}

/** Whether all who get the result of a function are ready for it to be undefined. */
function callersProbe(evidence: Evidence, fn: Node, seen: Set<Node>): boolean {
  if (seen.has(fn)) return true
  seen.add(fn)
  const calls = callsOf(evidence.tree, fn)
  const probes = ({ call, direct }: (typeof calls)[number]): boolean =>
    direct
      ? expectsAbsence(evidence, call, seen)
      : MAPS.test(methodCall(call)?.name ?? '') && isSifted(evidence, call, seen)
  return calls.length > 0 && calls.every(probes)
}

/** Whether a value has come through a predicate that probes this key, as in `all.find((r) => r.error)`. */
function isSelectedBy(tree: Tree, value: Node, key: string | undefined, seen = new Set<Node>()): boolean {
  const node = uncast(value)
  if (seen.has(node)) return false
  seen.add(node)
  const from = (source: Node): boolean => isSelectedBy(tree, source, key, seen)
  const variable = tree.variable(node)
  if (variable) return sourcesOf(tree, variable).some((source) => from(source.node))
  const method = methodCall(node)
  if (!method) return isMember(node) && node.computed && from(node.object)
  const [test] = takesPredicate(method.name) ? method.args : []
  const probed = test && hasProbe(tree, test, (other) => isMember(other) && keyOf(other) === key)
  return probed || from(method.receiver)
}

function hasProbe(tree: Tree, test: Node, isWanted: (node: Node) => boolean): boolean {
  let found = false
  walk(test, (node) => {
    found ||= isWanted(node) && isProbed(tree, node)
  })
  return found
}

/** The same for a variable, over all its uses. */
export function isOnlyProbed(evidence: Evidence, target: Node, seen = new Set<Node>()): boolean {
  if (target.type === 'AssignmentPattern') return true
  const variable = evidence.tree.variable(target)
  if (!variable) return false
  // `let a = r.x; if (!a) a = 'fallback'`: later reads see the fallback.
  const replaced = variable.writes.some((write) => {
    const user = evidence.tree.parent(write)
    return (
      (user?.type === 'AssignmentExpression' && /^(\?\?|\|\|)=$/.test(user.operator)) ||
      isUnderProbe(evidence.tree, write)
    )
  })
  if (replaced || seen.has(target)) return true
  seen.add(target)
  return variable.reads.every((read) => expectsAbsence(evidence, read, seen))
}

/** In `a?.b`, where `a` is always there, the question can only be about `b`. */
export function doubtsShape(evidence: Evidence, node: Member): boolean {
  const [user, operand] = evidence.tree.user(node)
  const throws = (isMember(user) && user.object === operand) || (isCall(user) && user.callee === operand)
  return node.optional === true && !throws && isNullishAt(evidence, node.object) === false
}

/** In `a.b || a.c.trim()` and `a.b ? a.b : a.c`, the second member is for a shape that lacks the first. */
function isFallback(tree: Tree, node: Node): boolean {
  if (!isMember(node)) return false
  return guardsOf(tree, node).some(({ test, needs }) => {
    const choice = tree.parent(test)
    const givesTest =
      choice?.type === 'LogicalExpression' ||
      (choice?.type === 'ConditionalExpression' && tree.text(choice.consequent).includes(tree.text(test)))
    return needs === false && givesTest && isMember(test) && tree.text(test.object) === tree.text(node.object)
  })
}

function isProbed(tree: Tree, node: Node): boolean {
  const [user, operand] = tree.user(node)
  if (!user) return false
  if ('test' in user) return user.test === operand && user.type !== 'SwitchCase'
  if (isMember(user)) return user.object === operand && user.optional === true
  if (isCall(user)) {
    return user.callee === operand ? user.optional === true : /^(Boolean|Array\.isArray)$/.test(tree.calledGlobal(user))
  }
  switch (user.type) {
    case 'UnaryExpression':
      return user.operator === '!' || user.operator === 'typeof'
    case 'LogicalExpression':
      return user.operator !== '&&' || user.left === operand || isProbed(tree, user)
    case 'AssignmentExpression':
      return /^(\?\?|\|\|)=$/.test(user.operator)
    case 'BinaryExpression':
      if (user.operator === 'instanceof') return user.left === operand
      return isEquality(user.operator) && (isNullish(user.left) || isNullish(user.right))
    case 'ArrowFunctionExpression':
      return isPredicate(tree, user)
    case 'ReturnStatement':
      return isPredicate(tree, tree.closest(user, isFunction) as Node)
    default:
      return false
  }
}

function isPredicate(tree: Tree, fn: Node): boolean {
  return takesPredicate(methodCall(tree.parent(fn))?.name ?? '')
}

/** Whether each element of an array is probed before it is used, as in `[a.b, a.c].filter(Boolean)`. */
function isSifted(evidence: Evidence, array: Node, seen: Set<Node>): boolean {
  const { tree } = evidence
  const variable = tree.variable(array)
  if (variable?.declarations[0] === array) {
    if (seen.has(array)) return true
    seen.add(array)
    return variable.reads.every((read) => isSifted(evidence, read, seen))
  }
  const [user, operand] = tree.user(array)
  if (user?.type === 'VariableDeclarator') return user.id.type === 'Identifier' && isSifted(evidence, user.id, seen)
  if (user?.type === 'ForOfStatement') {
    const element = user.left.type === 'VariableDeclaration' ? user.left.declarations[0]?.id : user.left
    return element !== undefined && isOnlyProbed(evidence, element, seen)
  }
  const method = isMember(user) && user.object === operand ? methodCall(tree.parent(user)) : undefined
  const [callback] = method && (takesPredicate(method.name) || MAPS.test(method.name)) ? method.args : []
  if (!callback) return false
  const [element] = parametersOf(tree, callback)
  return element ? isOnlyProbed(evidence, element, seen) : tree.globalPath(callback) === 'Boolean'
}

/** Whether some condition on the way to this expression probes the same one. */
function isUnderProbe(tree: Tree, node: Node): boolean {
  const spell = (expression: Node): string => {
    const bare = uncast(expression)
    return isMember(bare) ? `${spell(bare.object)}.${tree.text(bare.property)}` : tree.text(bare)
  }
  const wanted = spell(node)
  const isSame = (other: Node): boolean => (isMember(other) || other.type === 'Identifier') && spell(other) === wanted
  return guardsOf(tree, node).some(({ test }) => hasProbe(tree, test, isSame))
}
