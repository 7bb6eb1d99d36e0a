import type { Node, ObjectExpression } from '@babel/types'
import { didYouMean } from '../../seams/nearest.ts'
import type { Evidence } from './evidence.ts'
import { type Finding, remedy } from './finding.ts'
import { type Call, isCall, isCast, isNullish, keyOf, literalOf, methodCall } from './syntax.ts'
import {
  always,
  describe,
  innerOf,
  isNothing,
  isPromise,
  isResult,
  listOf,
  memberNames,
  type Type,
  UNKNOWN,
  type Variant,
} from './value.ts'

/** A value on its way into a tool. */
interface Given {
  type: Type
  /** Where to report it. */
  at: Node
  /** The expression, if the value is written out. */
  node?: Node
  path: string
  depth: number
}

interface Entries {
  values: Map<string, Given & { key: Node }>
  /** Whether there may be more keys than these. */
  open: boolean
}

/** Types can be recursive. */
const MAX_DEPTH = 8

const toolOf = (type: Type): Variant | undefined => {
  const present = type.filter((variant) => !isNothing(variant))
  return present.length === 1 && present[0]?.kind === 'function' && present[0].sdk ? present[0] : undefined
}

/** Arguments that a tool is certain to reject. */
export function* wrongArguments(evidence: Evidence, node: Node): Iterable<Finding> {
  if (!isCall(node)) return
  const called = evidence.tree.calledGlobal(node)
  if (called && !called.startsWith('tools.')) return
  const tool = toolOf(evidence.typeOf(node.callee))
  if (!tool) return yield* mapped(evidence, node)
  for (const finding of direct(evidence, node, tool.parameter?.() ?? UNKNOWN)) yield { ...finding, tool: node.callee }
}

function direct(evidence: Evidence, call: Call, wanted: Type): Finding[] {
  const [first, ...extra] = call.arguments
  if (call.arguments.some(({ type }) => type === 'SpreadElement')) return []
  if (extra.some((argument) => !isNullish(argument))) {
    return [
      {
        at: first as Node,
        message: `A tool takes one object of named arguments, not ${call.arguments.length} arguments.`,
      },
    ]
  }
  if (first && !isNullish(first)) return mismatches(evidence, written(evidence, first, '', 0), wanted)
  const none: Given = { type: [{ kind: 'object', sdk: true, fields: () => [] }], at: call, path: '', depth: 0 }
  return wanted.some(({ kind }) => kind === 'object') ? mismatches(evidence, none, wanted) : []
}

/** `array.map(tools.name)` passes each element. The index and the array that follow are ignored. */
function mapped(evidence: Evidence, call: Call): Finding[] {
  const method = methodCall(call)
  const callback = method?.args[0]
  if (!callback || !/^(map|flatMap|forEach)$/.test(method.name) || 'params' in callback) return []
  const wanted = toolOf(evidence.typeOf(callback))?.parameter?.()
  const array = evidence.typeOf(method.receiver)
  if (!wanted || !always(array, ({ kind }) => kind === 'array')) return []
  const given = { type: innerOf(array), at: callback, path: '', depth: 0 }
  return mismatches(evidence, given, wanted).map((finding) => ({ ...finding, tool: callback }))
}

/** Looks through casts and constants to a literal, whose parts have lines of their own. */
function written(evidence: Evidence, at: Node, path: string, depth: number): Given {
  const literal = literalOf(at)
  if (literal !== undefined) return { type: [{ kind: typeof literal as 'string', literal }], at, node: at, path, depth }
  const type = evidence.typeOf(at)
  let node = at
  for (let steps = 0; steps < MAX_DEPTH; steps++) {
    node = isCast(node) ? node.expression : (evidence.tree.initializer(node) ?? node)
  }
  return { type, at, node: type.some(({ kind }) => kind === 'unknown') ? undefined : node, path, depth }
}

/** Nothing if some variant of the value fits some variant of `wanted`, else the mistakes of the closest pair. */
function mismatches(evidence: Evidence, given: Given, wanted: Type): Finding[] {
  const { type, at, path } = given
  if (given.depth > MAX_DEPTH || type.some(({ kind }) => kind === 'unknown')) return []
  const subject = path ? `\`${path}\`` : 'The argument'
  if (always(type, isPromise)) return [{ at, message: `${subject} is a promise.${remedy(type)}` }]
  // A variable that is still empty says nothing of what it was meant to hold.
  if (type.every(isNothing) && !isNullish(at)) return []
  if (wanted.some(({ kind }) => kind === 'unknown')) return []
  let best: Finding[] | undefined
  for (const variant of type.every(isNothing) ? type : type.filter((variant) => !isNothing(variant))) {
    for (const target of wanted.filter((target) => sameKind(variant, target))) {
      const findings = mismatchedParts(evidence, { ...given, type: [variant] }, variant, target)
      if (findings.length === 0) return []
      if (!best || findings.length < best.length) best = findings
    }
  }
  return (
    best ?? [{ at, message: `${subject} must be ${describe(wanted)}, not ${describe(type)}.${advise(given, wanted)}` }]
  )
}

function sameKind(variant: Variant, target: Variant): boolean {
  const either = variant.literal === undefined || target.literal === undefined
  return variant.kind === target.kind && (either || variant.literal === target.literal)
}

function advise({ type, path }: Given, wanted: Type): string {
  const [{ literal, name } = {} as Variant] = type
  const choices = wanted.flatMap((target) => (typeof target.literal === 'string' ? [target.literal] : []))
  if (typeof literal === 'string' && choices.length > 0) return didYouMean(literal, choices)
  if (name === 'RegExp') return ' Pass its `.source`.'
  return path ? remedy(type) : ' Name each argument.'
}

function mismatchedParts(evidence: Evidence, given: Given, variant: Variant, target: Variant): Finding[] {
  const { node, path } = given
  if (variant.kind === 'object') return mismatchedKeys(evidence, given, variant, target)
  if (variant.kind !== 'array') return []
  const wanted = innerOf([target])
  const depth = given.depth + 1
  if (node?.type !== 'ArrayExpression') {
    return mismatches(evidence, { type: innerOf([variant]), at: given.at, path: `${path}[]`, depth }, wanted)
  }
  return node.elements.flatMap((element, index) =>
    element && element.type !== 'SpreadElement'
      ? mismatches(evidence, written(evidence, element, `${path}[${index}]`, depth), wanted)
      : [],
  )
}

function mismatchedKeys(evidence: Evidence, given: Given, variant: Variant, target: Variant): Finding[] {
  const { node, at } = given
  const { values, open } =
    node?.type === 'ObjectExpression' ? writtenEntries(evidence, given, node) : typedEntries(evidence, given, variant)
  // Only an object written in the call itself is safe from writes through other references.
  const mayChange = (key: string): boolean => (node !== at || !isInCall(evidence, at)) && evidence.changes.keys.has(key)
  const fields = target.fields?.() ?? []
  const unused = fields.map(({ name }) => name).filter((name) => !values.has(name))
  const findings: Finding[] = []
  for (const [key, value] of values) {
    if (mayChange(key)) continue
    const wanted = fields.find(({ name }) => name === key)?.type() ?? target.otherKeys?.()
    if (wanted) findings.push(...mismatches(evidence, value, wanted))
    else {
      const advice = didYouMean(key, unused) || ` The keys are: ${listOf(memberNames([target])) || 'none'}.`
      findings.push({ at: value.key, message: `Unknown argument \`${value.path}\`.${advice}` })
    }
  }
  const absent = fields.filter(({ name, optional }) => !optional && !values.has(name) && !mayChange(name))
  // A key that is missing because it is misspelt is one mistake, which belongs to the line of the misspelling.
  const where = findings.find(({ message }) => message.startsWith('Unknown'))?.at ?? at
  const names = listOf(absent.map(({ name }) => `\`${join(given.path, name)}\``))
  return open || absent.length === 0 ? findings : [...findings, { at: where, message: `Missing argument ${names}.` }]
}

function isInCall({ tree }: Evidence, node: Node): boolean {
  return isCall(tree.closest(node, ({ type }) => !/^(Object(Expression|Property)|ArrayExpression)$/.test(type)))
}

const join = (path: string, key: string): string => (path ? `${path}.${key}` : key)

function writtenEntries(evidence: Evidence, { path, depth }: Given, object: ObjectExpression): Entries {
  const entries: Entries = { values: new Map(), open: false }
  for (const property of object.properties) {
    const key = property.type === 'SpreadElement' ? undefined : keyOf(property)
    if (property.type === 'ObjectProperty' && key !== undefined) {
      const value = written(evidence, property.value, join(path, key), depth + 1)
      // An undefined property is absent.
      if (isNullish(property.value) && property.value.type !== 'NullLiteral') entries.values.delete(key)
      else entries.values.set(key, { ...value, key: property })
      continue
    }
    const spread =
      property.type === 'SpreadElement'
        ? spreadEntries(evidence, written(evidence, property.argument, path, depth + 1))
        : undefined
    entries.open ||= spread?.open ?? true
    // What cannot be seen may replace any value before it.
    if (spread?.open ?? true) for (const value of entries.values.values()) value.type = UNKNOWN
    for (const [name, value] of spread?.values ?? []) {
      if (!evidence.changes.keys.has(name)) entries.values.set(name, value)
    }
    entries.open ||= spread !== undefined && evidence.changes.keys.size > 0
  }
  return entries
}

function spreadEntries(evidence: Evidence, given: Given): Entries | undefined {
  const [variant, ...others] = given.type
  if (variant?.kind !== 'object' || others.length > 0 || given.depth > MAX_DEPTH) return undefined
  const { node } = given
  return node?.type === 'ObjectExpression'
    ? writtenEntries(evidence, given, node)
    : typedEntries(evidence, given, variant)
}

function typedEntries(evidence: Evidence, { at, path, depth }: Given, variant: Variant): Entries {
  const fields = variant.fields?.() ?? []
  const certain = fields.filter((field) => !field.optional && !field.type().every(isNothing))
  // TypeScript forgets the keys of a dictionary that is spread into another object.
  const mayHideKeys = !isResult(variant) && evidence.tree.nodes.some((node) => spreadsIntoObject(evidence, node))
  return {
    values: new Map(
      certain.map(({ name, type }) => [name, { type: type(), at, key: at, path: join(path, name), depth: depth + 1 }]),
    ),
    open: certain.length < fields.length || variant.otherKeys?.() !== undefined || mayHideKeys,
  }
}

function spreadsIntoObject({ tree }: Evidence, node: Node): boolean {
  return /^(Spread|Rest)Element$/.test(node.type) && tree.parent(node)?.type.startsWith('Object') === true
}
