import type { BinaryExpression, Node } from '@babel/types'
import type { Evidence } from './evidence.ts'
import { isCall, isEquality, isNullish, literalOf, methodCall, uncast } from './syntax.ts'
import { isNothing, isResult, type Type, type Variant } from './value.ts'

/** Undefined where it depends on the run. */
export type Truth = boolean | undefined

const not = (truth: Truth): Truth => (truth === undefined ? undefined : !truth)
const MAX_ALIASES = 8

/**
 * How a condition turns out, if it only asks what kind of thing a value is or whether it is there.
 * Values are not evaluated: `if (false)` excuses nothing.
 */
export function truthOf(evidence: Evidence, condition: Node, aliases = 0): Truth {
  const node = uncast(condition)
  const truth = (next: Node): Truth => truthOf(evidence, next, aliases)
  if (node.type === 'UnaryExpression' && node.operator === '!') return not(truth(node.argument))
  if (node.type === 'BinaryExpression') return compare(evidence, node)
  if (node.type === 'LogicalExpression') {
    const left = truth(node.left)
    const right = truth(node.right)
    if (node.operator === '??') return evidence.isAbsent(node.left) ? right : left || undefined
    const decisive = node.operator === '||'
    return left === decisive || right === decisive ? decisive : left === right ? left : undefined
  }
  const asked = askedByCall(evidence, node, truth)
  if (asked !== undefined) return asked
  if (evidence.isAbsent(node)) return false
  const value = aliases < MAX_ALIASES ? evidence.tree.initializer(node) : undefined
  const aliased = value && truthOf(evidence, value, aliases + 1)
  return aliased ?? (holds(evidence, node, ({ kind }) => /^(object|array|function|promise)$/.test(kind)) || undefined)
}

export const isNullishAt = (evidence: Evidence, node: Node): Truth => holds(evidence, node, isNothing)

function holds(evidence: Evidence, node: Node, test: (variant: Variant) => Truth): Truth {
  const type: Type = evidence.isAbsent(node) ? [{ kind: 'undefined' }] : evidence.typeOf(node)
  const answers = new Set(type.map((variant) => (variant.kind === 'unknown' ? undefined : test(variant))))
  return answers.size === 1 ? [...answers][0] : undefined
}

function askedByCall(evidence: Evidence, node: Node, truth: (node: Node) => Truth): Truth {
  const [first, second] = isCall(node) ? node.arguments : []
  if (!first) return undefined
  const called = evidence.tree.calledGlobal(node)
  if (called === 'Boolean') return truth(first)
  if (called === 'Array.isArray') return holds(evidence, first, ({ kind }) => kind === 'array')
  if (second && /^(Object\.hasOwn|Reflect\.has|Object\.prototype\.hasOwnProperty\.call)$/.test(called)) {
    return hasKey(evidence, first, second)
  }
  const method = methodCall(node)
  return method?.name === 'hasOwnProperty' ? hasKey(evidence, method.receiver, first) : undefined
}

function hasKey(evidence: Evidence, holder: Node, name: Node): Truth {
  const key = literalOf(name)?.toString()
  if (key === undefined) return undefined
  if (evidence.lacks(holder, key)) return false
  return holds(
    evidence,
    holder,
    (variant) => (isResult(variant) && variant.field?.(key)?.optional === false) || undefined,
  )
}

function compare(evidence: Evidence, { operator, left, right }: BinaryExpression): Truth {
  if (operator === 'in') return hasKey(evidence, right, left)
  if (/^([<>]=?|instanceof)$/.test(operator)) return evidence.isAbsent(left) ? false : undefined
  if (!isEquality(operator)) return undefined
  const strict = operator.length === 3
  const equal = equals(evidence, uncast(left), right, strict) ?? equals(evidence, uncast(right), left, strict)
  return operator.startsWith('!') ? not(equal) : equal
}

function equals(evidence: Evidence, value: Node, other: Node, strict: boolean): Truth {
  if (isNullish(other)) {
    const wanted = other.type === 'NullLiteral' ? 'null' : 'undefined'
    return holds(evidence, value, (variant) => (strict ? variant.kind === wanted : isNothing(variant)))
  }
  const literal = literalOf(other)
  if (literal === undefined) return undefined
  if (value.type !== 'UnaryExpression' || value.operator !== 'typeof')
    return evidence.isAbsent(value) ? false : undefined
  const typeName = ({ kind }: Variant): string => (/^(null|array|promise|instance)$/.test(kind) ? 'object' : kind)
  return holds(evidence, value.argument, (variant) => typeName(variant) === literal)
}
