import type { Node } from '@babel/types'
import { didYouMean, nearMiss } from '../../base/nearest.ts'
import type { Evidence } from './evidence.ts'
import { type Finding, remedy } from './finding.ts'
import { entriesOf, type Given, givenAt, inside, MAX_DEPTH, pathTo } from './given.ts'
import { type Call, isCall, isFunction, isNullish, methodCall } from './syntax.ts'
import {
  always,
  describe,
  innerOf,
  isNothing,
  isPromise,
  listOf,
  memberNames,
  type Type,
  type Variant,
} from './value.ts'

interface Mismatch extends Finding {
  depth: number
}

const WHOLE = { inline: true, path: '', depth: 0 }

/** Arguments that a tool is certain to reject. */
export function wrongArguments(evidence: Evidence, node: Node): Finding[] {
  if (!isCall(node)) return []
  const wanted = parameterOf(evidence.calleeType(node))
  if (!wanted) return mapped(evidence, node)
  return direct(evidence, node, wanted).map((finding) => ({ ...finding, tool: node.callee }))
}

function parameterOf(callee: Type): Type | undefined {
  const [tool, ...others] = callee.filter((variant) => !isNothing(variant))
  return tool?.sdk && others.length === 0 ? tool.parameter?.() : undefined
}

function direct(evidence: Evidence, call: Call, wanted: Type): Finding[] {
  const [first, ...extra] = call.arguments
  if (call.arguments.some(({ type }) => type === 'SpreadElement')) return []
  if (first && extra.some((argument) => !isNullish(argument))) {
    return [{ at: first, message: `A tool takes one object of named arguments, not ${extra.length + 1} arguments.` }]
  }
  if (first && !isNullish(first)) return mismatches(evidence, givenAt(evidence, first, WHOLE), wanted)
  // No argument is as good as an empty one.
  const empty: Given = {
    ...WHOLE,
    type: [{ kind: 'object' }],
    at: call,
    node: { type: 'ObjectExpression', properties: [] },
  }
  return wanted.some(({ kind }) => kind === 'object') ? mismatches(evidence, empty, wanted) : []
}

/** `array.map(tools.name)` passes each element. The index and the array that follow are ignored. */
function mapped(evidence: Evidence, call: Call): Finding[] {
  const method = methodCall(call)
  const callback = method?.args[0]
  if (!callback || !/^(map|flatMap|forEach)$/.test(method.name) || isFunction(callback)) return []
  const wanted = parameterOf(evidence.typeOf(callback))
  const array = evidence.typeOf(method.receiver)
  if (!wanted || !always(array, ({ kind }) => kind === 'array')) return []
  const element = { ...WHOLE, type: innerOf(array), at: callback }
  return mismatches(evidence, element, wanted).map((finding) => ({ ...finding, tool: callback }))
}

/** None if some variant of the value fits some variant of `wanted`, else those of the closest pair. */
function mismatches(evidence: Evidence, given: Given, wanted: Type): Mismatch[] {
  const { type, at, path, depth } = given
  if (depth > MAX_DEPTH || type.some(({ kind }) => kind === 'unknown')) return []
  const subject = path ? `\`${path}\`` : 'The argument'
  if (always(type, isPromise)) return [{ at, depth, message: `${subject} is a promise.${remedy(type)}` }]
  const present = isNullish(at) ? type : type.filter((variant) => !isNothing(variant))
  if (present.length === 0 || wanted.some(({ kind }) => kind === 'unknown')) return []
  let best: Mismatch[] | undefined
  for (const variant of present) {
    const { targets, wrongTag } = narrowByTag(evidence, given, variant, wanted)
    if (wrongTag?.length) best ??= wrongTag
    for (const target of targets) {
      const found = mismatchedParts(evidence, given, variant, target)
      if (found.length === 0) return []
      if (!best || distance(found) < distance(best)) best = found
    }
  }
  return best ?? [{ at, depth, message: `${subject} must be ${describe(wanted)}, ${contrast(given, wanted)}` }]
}

/** Of the objects that a key such as `kind` tells apart, those that the value's own `kind` allows. */
function narrowByTag(
  evidence: Evidence,
  given: Given,
  variant: Variant,
  wanted: Type,
): { targets: Variant[]; wrongTag?: Mismatch[] } {
  let targets = wanted.filter((target) => sameKind(variant, target))
  if (variant.kind !== 'object' || targets.length < 2) return { targets }
  for (const [key, value] of entriesOf(evidence, given, variant).values) {
    const tags = targets.map(
      (target) =>
        target
          .fields?.()
          .find(({ name }) => name === key)
          ?.type() ?? [],
    )
    const isTag = (type: Type): boolean => always(type, (each) => each.literal !== undefined)
    if (!tags.every((type) => type.length > 0 && isTag(type))) continue
    const allowed = targets.filter((_, index) => mismatches(evidence, value, tags[index] ?? []).length === 0)
    if (allowed.length === 0) return { targets: [], wrongTag: mismatches(evidence, value, tags.flat()) }
    targets = allowed
  }
  return { targets }
}

/** A mistake deep inside shows that the outer shape was the one meant. */
const distance = (found: Mismatch[]): number => found.reduce((sum, { depth }) => sum + 4 ** -depth, 0)

function sameKind(variant: Variant, target: Variant): boolean {
  const either = variant.literal === undefined || target.literal === undefined
  return variant.kind === target.kind && (either || variant.literal === target.literal)
}

function contrast({ type, path }: Given, wanted: Type): string {
  const { kind, literal, name } = type[0] as Variant
  const choices = wanted.filter((target) => target.kind === kind).map((target) => String(target.literal))
  if (choices.length > 0) return `not ${describe(type)}.${didYouMean(String(literal), choices)}`
  const advice = name === 'RegExp' ? ' Pass its `.source`.' : path ? remedy(type) : ' Name each argument.'
  return `not ${describe(type.map((variant) => ({ ...variant, literal: undefined })))}.${advice}`
}

function mismatchedParts(evidence: Evidence, given: Given, variant: Variant, target: Variant): Mismatch[] {
  const { node, path, at } = given
  if (variant.kind === 'object') return mismatchedKeys(evidence, given, variant, target)
  if (variant.kind !== 'array') return []
  const wanted = innerOf([target])
  if (node?.type !== 'ArrayExpression') {
    return mismatches(evidence, { ...inside(given, `${path}[]`), type: innerOf([variant]), at }, wanted)
  }
  return node.elements.flatMap((element, index) =>
    element && element.type !== 'SpreadElement'
      ? mismatches(evidence, givenAt(evidence, element, inside(given, `${path}[${index}]`)), wanted)
      : [],
  )
}

function mismatchedKeys(evidence: Evidence, given: Given, variant: Variant, target: Variant): Mismatch[] {
  const { values, open } = entriesOf(evidence, given, variant)
  const { at, depth, path } = given
  const fields = target.fields?.() ?? []
  const unused = fields.filter(({ name }) => !values.has(name))
  const unusedNames = unused.map(({ name }) => name)
  const missing = new Set(open ? [] : unused.filter(({ optional }) => !optional).map(({ name }) => name))
  const found: Mismatch[] = []
  let stray: Node | undefined
  for (const [key, value] of values) {
    const declared = fields.find(({ name }) => name === key)?.type()
    const wanted = declared ?? target.otherKeys?.()
    const meant = declared ? undefined : nearMiss(key, unusedNames)
    if (!wanted || (meant && missing.has(meant))) stray ??= value.key
    if (wanted) found.push(...mismatches(evidence, value, wanted))
    else {
      const advice = meant ? `Did you mean ${meant}?` : `The keys are: ${listOf(memberNames([target])) || 'none'}.`
      found.push({ at: value.key, depth, message: `Unknown argument \`${value.path}\`. ${advice}` })
      if (meant) missing.delete(meant)
    }
  }
  if (missing.size === 0) return found
  // A key that is missing because another stands in its place belongs to the line of that one.
  const names = listOf([...missing].map((name) => `\`${pathTo(path, name)}\``))
  return [...found, { at: stray ?? at, depth, message: `Missing argument ${names}.` }]
}
