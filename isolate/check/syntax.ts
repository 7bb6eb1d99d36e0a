import type {
  CallExpression,
  Function as FunctionNode,
  MemberExpression,
  Node,
  ObjectProperty,
  OptionalCallExpression,
  OptionalMemberExpression,
  TSAsExpression,
} from '@babel/types'

export type Member = MemberExpression | OptionalMemberExpression
export type Call = CallExpression | OptionalCallExpression

export const isMember = (node: Node | undefined): node is Member =>
  node?.type === 'MemberExpression' || node?.type === 'OptionalMemberExpression'

export const isCall = (node: Node | undefined): node is Call =>
  node?.type === 'CallExpression' || node?.type === 'OptionalCallExpression'

export const isFunction = (node: Node | undefined): node is FunctionNode =>
  node !== undefined && 'params' in node && 'body' in node

const CASTS = new Set(['TSAsExpression', 'TSSatisfiesExpression', 'TSTypeAssertion', 'TSNonNullExpression'])

/** An expression that is its operand once types are gone. */
export const isCast = (node: Node | undefined): node is Node & Pick<TSAsExpression, 'expression'> =>
  node !== undefined && CASTS.has(node.type)

export function uncast(node: Node): Node {
  return isCast(node) ? uncast(node.expression) : node
}

export function literalOf(node: Node): string | number | boolean | undefined {
  if (node.type === 'TemplateLiteral' && node.expressions.length === 0) return node.quasis[0]?.value.cooked
  const isLiteral = node.type === 'StringLiteral' || node.type === 'NumericLiteral' || node.type === 'BooleanLiteral'
  return isLiteral ? node.value : undefined
}

/** The name that a member or a property has, unless it is computed at run time. */
export function keyOf(node: Member | Pick<ObjectProperty, 'key' | 'computed'>): string | undefined {
  const key = 'property' in node ? node.property : node.key
  if (key.type === 'PrivateName') return `#${key.id.name}`
  return key.type === 'Identifier' && !node.computed ? key.name : literalOf(uncast(key))?.toString()
}

/** The parts of `receiver.name(...)`. */
export function methodCall(node: Node | undefined): { receiver: Node; name: string; args: Node[] } | undefined {
  if (!isCall(node)) return undefined
  const callee = uncast(node.callee)
  return isMember(callee) ? { receiver: callee.object, name: keyOf(callee) ?? '', args: node.arguments } : undefined
}

export const isNullish = (node: Node): boolean =>
  node.type === 'NullLiteral' ||
  (node.type === 'Identifier' && node.name === 'undefined') ||
  (node.type === 'UnaryExpression' && node.operator === 'void')

export const isEquality = (operator: string): boolean => /^[=!]==?$/.test(operator)

export const takesPredicate = (method: string): boolean => /^(filter|find(Last)?(Index)?|some|every)$/.test(method)
