import type { Node } from '@babel/types'
import { walk } from '../shape/tree.ts'
import type { Evidence } from './evidence.ts'
import {
  isCall,
  isEquality,
  isFunction,
  isMember,
  isNullish,
  type Member,
  methodCall,
  takesPredicate,
  uncast,
} from './syntax.ts'
import type { Tree } from './tree.ts'
import { isNullishAt, truthOf } from './truth.ts'

/** A node runs only if `test` is truthy, falsy or nullish. */
interface Guard {
  test: Node
  needs: boolean | 'nullish'
}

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
  const [user] = tree.user(node)
  if (user?.type === 'ConditionalExpression') return expectsAbsence(evidence, user, seen)
  if (user?.type === 'VariableDeclarator') return isOnlyProbed(evidence, user.id, seen)
  const assigns = user?.type === 'AssignmentExpression' && user.operator === '='
  return assigns && tree.parent(user)?.type === 'ExpressionStatement' && isOnlyProbed(evidence, user.left, seen)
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
    case 'BinaryExpression':
      if (user.operator === 'instanceof') return user.left === operand
      return isEquality(user.operator) && (isNullish(user.left) || isNullish(user.right))
    case 'ArrowFunctionExpression':
      return isPredicate(tree, user)
    case 'ReturnStatement':
      return isPredicate(tree, tree.closest(user, isFunction) as Node)
    case 'ArrayExpression':
      return isSifted(tree, user)
    default:
      return false
  }
}

function isPredicate(tree: Tree, fn: Node): boolean {
  return takesPredicate(methodCall(tree.parent(fn))?.name ?? '')
}

/** `[a.b, a.c].filter(Boolean)` tests each of them. */
function isSifted(tree: Tree, array: Node): boolean {
  const method = methodCall(tree.parent(tree.parent(array) as Node))
  const [test] = method?.receiver === array && takesPredicate(method.name) ? method.args : []
  return test !== undefined && tree.globalPath(test) === 'Boolean'
}

/** Whether some condition on the way to this expression probes the same one. */
function isUnderProbe(tree: Tree, node: Node): boolean {
  const spell = (expression: Node): string => {
    const bare = uncast(expression)
    return isMember(bare) ? `${spell(bare.object)}.${tree.text(bare.property)}` : tree.text(bare)
  }
  const wanted = spell(node)
  let found = false
  for (const { test } of guardsOf(tree, node)) {
    walk(test, (other) => {
      found ||= (isMember(other) || other.type === 'Identifier') && spell(other) === wanted && isProbed(tree, other)
    })
  }
  return found
}

function guardsOf(tree: Tree, node: Node): Guard[] {
  const guards: Guard[] = []
  for (let child = node, parent = tree.parent(node); parent; child = parent, parent = tree.parent(parent)) {
    guards.push(...guardsWithin(parent, child))
  }
  return guards
}

function guardsWithin(parent: Node, child: Node): Guard[] {
  switch (parent.type) {
    case 'IfStatement':
    case 'ConditionalExpression':
      return child === parent.test ? [] : [{ test: parent.test, needs: child === parent.consequent }]
    case 'WhileStatement':
    case 'ForStatement':
      return parent.test && child === parent.body ? [{ test: parent.test, needs: true }] : []
    case 'LogicalExpression':
      if (child === parent.left) return []
      return [{ test: parent.left, needs: parent.operator === '??' ? 'nullish' : parent.operator === '&&' }]
    case 'BlockStatement':
    case 'SwitchCase': {
      // A function declaration is hoisted over the exits above it.
      const statements: Node[] = parent.type === 'SwitchCase' ? parent.consequent : parent.body
      return isFunction(child) ? [] : statements.slice(0, Math.max(0, statements.indexOf(child))).flatMap(earlyExits)
    }
    default:
      return []
  }
}

/** What must have held for execution to get past a statement. */
function earlyExits(statement: Node): Guard[] {
  if (statement.type !== 'IfStatement') return []
  const { test, consequent, alternate } = statement
  if (exits(consequent)) return [{ test, needs: false }, ...(alternate ? earlyExits(alternate) : [])]
  return alternate && exits(alternate) ? [{ test, needs: true }] : []
}

function exits(statement: Node): boolean {
  if (statement.type === 'BlockStatement') return statement.body.some(exits)
  if (statement.type === 'IfStatement')
    return exits(statement.consequent) && !!statement.alternate && exits(statement.alternate)
  return /^(Return|Throw|Continue|Break)Statement$/.test(statement.type)
}
