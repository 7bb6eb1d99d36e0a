import type { Node } from '@babel/types'
import type { Evidence } from './evidence.ts'
import { type Finding, quote, remedy, toolBehind } from './finding.ts'
import { isCall, isEquality, isFunction, literalOf, methodCall, takesPredicate, uncast } from './syntax.ts'
import { always, isArrayOf, isPromise, isResult, type Type, type Variant } from './value.ts'

/** What an operation does with its operand. */
type Use = 'primitive' | 'parsed' | 'joined' | 'iterated' | 'inspected' | 'serialized' | 'tested'

const isOpaque = (variant: Variant): boolean => isResult(variant) || isPromise(variant)
const holdsOpaque = (variant: Variant): boolean => isArrayOf(variant, isOpaque)

const USES: Record<Use, { wrong: (variant: Variant) => boolean; problem: string }> = {
  primitive: { wrong: (variant) => isOpaque(variant) || holdsOpaque(variant), problem: 'not a string or a number' },
  parsed: { wrong: (variant) => isOpaque(variant) || holdsOpaque(variant), problem: 'not JSON text' },
  joined: { wrong: holdsOpaque, problem: 'which do not join into text' },
  iterated: { wrong: isOpaque, problem: 'not an array' },
  inspected: { wrong: isPromise, problem: 'which has no keys' },
  serialized: { wrong: (variant) => isPromise(variant) || isArrayOf(variant, isPromise), problem: 'and would give {}' },
  tested: { wrong: isPromise, problem: 'which is always truthy' },
}

const FIRST_ARGUMENT: [RegExp, Use][] = [
  [/^JSON\.parse$/, 'parsed'],
  [/^JSON\.stringify$/, 'serialized'],
  [
    /^(String|Number|BigInt|RegExp|URL|Date|\w*Error|atob|btoa|(Number\.)?parse(Int|Float)|(en|de)codeURI\w*)$/,
    'primitive',
  ],
  [/^(Set|Map|Array\.from|Object\.fromEntries|(Object|Map)\.groupBy|Promise\.(all|allSettled|race|any))$/, 'iterated'],
  [/^Object\.(keys|values|entries)$/, 'inspected'],
]

/** Whole results and promises where only what is inside them makes sense. */
export function* coercions(evidence: Evidence, node: Node): Iterable<Finding> {
  for (const [operand, use] of usesIn(evidence, node)) {
    if (/Literal$|^(Binary|Unary)Expression$/.test(operand.type)) continue
    const type = evidence.typeOf(operand)
    if (!always(type, USES[use].wrong) || isRedefined(evidence, type, use)) continue
    const already = use === 'parsed' && !always(type, isPromise) ? 'already ' : ''
    const message = `${quote(evidence, operand)} is ${already}${noun(type)}, ${USES[use].problem}.${remedy(type)}`
    yield { at: operand, message, tool: toolBehind(evidence, operand) }
  }
}

/** `array.filter(async ...)` keeps everything. */
export function asyncPredicates(evidence: Evidence, node: Node): Finding[] {
  const method = methodCall(node)
  const predicate = method?.args[0]
  if (!method || !takesPredicate(method.name) || !isFunction(predicate) || !predicate.async) return []
  if (!always(evidence.typeOf(method.receiver), ({ kind }) => kind === 'array')) return []
  const message = `\`${method.name}\` does not await: a promise is always truthy. Use a loop, or \`await Promise.all(...)\` first.`
  return [{ at: predicate, message }]
}

function noun(type: Type): string {
  if (always(type, ({ kind }) => kind !== 'array')) return always(type, isPromise) ? 'a promise' : 'an object'
  return always(type, (variant) => isArrayOf(variant, isPromise)) ? 'an array of promises' : 'an array of objects'
}

function isRedefined({ changes }: Evidence, type: Type, use: Use): boolean {
  if (use === 'iterated') return type.some((variant) => isResult(variant) && variant.field?.('length'))
  return changes.keys.has('toString') || changes.keys.has('valueOf')
}

function usesIn(evidence: Evidence, node: Node): [Node, Use][] {
  const all = (use: Use, ...operands: Node[]): [Node, Use][] => operands.map((operand) => [operand, use])
  const parent = evidence.tree.parent(node)
  switch (node.type) {
    case 'TemplateLiteral':
      return parent?.type === 'TaggedTemplateExpression' ? [] : all('primitive', ...node.expressions)
    case 'BinaryExpression':
      if (node.operator === 'in' || node.operator === 'instanceof') return []
      if (isEquality(node.operator) && !comparesValue(node.left, node.right)) return []
      return all('primitive', node.left, node.right)
    case 'AssignmentExpression':
      return /^(\?\?|\|\||&&)?=$/.test(node.operator) ? [] : all('primitive', node.right)
    case 'UnaryExpression':
      if (node.operator === '!') return testedCall(evidence, node.argument)
      return /^[-+~]$/.test(node.operator) ? all('primitive', node.argument) : []
    case 'IfStatement':
    case 'WhileStatement':
    case 'ConditionalExpression':
      return testedCall(evidence, node.test)
    case 'ForOfStatement':
      return all('iterated', node.right)
    case 'ForInStatement':
      return all('inspected', node.right)
    case 'ArrayPattern':
      return all('iterated', node)
    case 'SpreadElement':
      return all(parent?.type === 'ObjectExpression' ? 'inspected' : 'iterated', node.argument)
    default:
      return isCall(node) || node.type === 'NewExpression' ? usesInCall(evidence, node, node.arguments) : []
  }
}

/** A variable may be tested to see whether it holds a promise yet. A call that always gives one may not. */
function testedCall(evidence: Evidence, test: Node): [Node, Use][] {
  return uncast(test).type === 'CallExpression' && evidence.typeOf(test).every(isPromise) ? [[test, 'tested']] : []
}

/** Comparing with `false` or `''` only asks whether there is a value. */
const comparesValue = (a: Node, b: Node): boolean => {
  const literal = literalOf(a) ?? literalOf(b)
  return literal === 0 || Boolean(literal)
}

function usesInCall(evidence: Evidence, call: Node, args: Node[]): [Node, Use][] {
  const called = evidence.tree.calledGlobal(call)
  const plain = args.filter(({ type }) => !/^(SpreadElement|ObjectExpression|\w*FunctionExpression)$/.test(type))
  const use = FIRST_ARGUMENT.find(([pattern]) => pattern.test(called))?.[1]
  if (use) return args[0] && plain[0] === args[0] && called !== 'AggregateError' ? [[args[0], use]] : []
  if (called.startsWith('Math.')) return plain.map((argument) => [argument, 'primitive'])
  const method = called ? undefined : methodCall(call)
  if (!method) return []
  if (method.name === 'join') return [[method.receiver, 'joined']]
  if (method.name === 'toString') return [[method.receiver, 'primitive']]
  const takesText = ({ kind, name }: Variant): boolean => kind === 'string' || name === 'RegExp'
  const textual = plain.length > 0 && always(evidence.typeOf(method.receiver), takesText)
  return textual ? plain.map((argument) => [argument, 'primitive']) : []
}
