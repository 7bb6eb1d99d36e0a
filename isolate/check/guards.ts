import type { Node } from '@babel/types'
import { isFunction } from './syntax.ts'
import type { Tree } from './tree.ts'

/** A node runs only if `test` is truthy, falsy or nullish. */
interface Guard {
  test: Node
  needs: boolean | 'nullish'
}

export function guardsOf(tree: Tree, node: Node): Guard[] {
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
