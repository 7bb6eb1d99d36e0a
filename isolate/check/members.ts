import type { Node, ObjectPattern } from '@babel/types'
import { didYouMean } from '../../base/nearest.ts'
import type { Evidence } from './evidence.ts'
import { type Finding, quote, remedy, toolBehind } from './finding.ts'
import { originOf, sourcesOfTarget } from './flow.ts'
import { doubtsShape, expectsAbsence, isOnlyProbed } from './probes.ts'
import { type Call, isCall, isMember, keyOf, type Member, uncast } from './syntax.ts'
import { always, describe, innerOf, isPrimitive, isPromise, isResult, lacks, listOf, memberNames } from './value.ts'

/** Reads of members that do not exist, and calls of members that are not functions. */
export function* missingMembers(evidence: Evidence, node: Node): Iterable<Finding> {
  if (isMember(node)) yield* access(evidence, node)
  else if (node.type === 'ObjectPattern') yield* destructuring(evidence, node)
  else if (isCall(node)) yield* notCallable(evidence, node)
}

function* access(evidence: Evidence, node: Member): Iterable<Finding> {
  if (evidence.tree.isWritten(node) || evidence.tree.globalPath(node.object) === 'globalThis') return
  // An index into a result is wrong whichever number it is.
  const key = keyOf(node) ?? (always(evidence.typeOf(node.property), ({ kind }) => kind === 'number') ? '0' : undefined)
  if (key === undefined || !evidence.lacks(node.object, key)) return
  if (forgotAwait(evidence, node.object, key) || !(expectsAbsence(evidence, node) || doubtsShape(evidence, node))) {
    yield missing(evidence, node.object, key, node.property)
  }
}

function* destructuring(evidence: Evidence, pattern: ObjectPattern): Iterable<Finding> {
  for (const property of pattern.properties) {
    if (property.type === 'RestElement') continue
    const key = keyOf(property)
    if (key === undefined || !evidence.lacks(pattern, key)) continue
    // `{ extra, ...rest }` may name a key only to leave it out, which an unused variable shows.
    if (forgotAwait(evidence, pattern, key) || !isOnlyProbed(evidence, property.value)) {
      yield missing(evidence, pattern, key, property)
    }
  }
}

/** No probe excuses this: the member is there, one `await` away, and the probe would hide that. */
function forgotAwait(evidence: Evidence, holder: Node, key: string): boolean {
  const type = evidence.typeOf(holder)
  return always(type, isPromise) && !always(innerOf(type), (variant) => lacks(variant, key))
}

function missing(evidence: Evidence, holder: Node, key: string, at: Node): Finding {
  const type = evidence.typeOf(holder)
  const subject = quote(evidence, holder)
  const tool = toolBehind(evidence, holder)
  if (always(type, isPromise)) {
    const mapped = isElement(evidence, holder) ? ' For an array of promises, use `await Promise.all(...)`.' : ''
    return { at, tool, message: `${subject} is a promise, which has no \`${key}\`. Add \`await\`.${mapped}` }
  }
  const names = memberNames(type)
  const guess = didYouMean(key, names)
  if (!always(type, isResult)) {
    const onElements = always(innerOf(type), (element) => !lacks(element, key))
    const advice = onElements ? ' Read it from an element.' : guess
    return { at, tool, message: `${subject} is ${describe(type)}, which has no \`${key}\`.${advice}` }
  }
  const [source] = holder.type === 'ObjectPattern' ? sourcesOfTarget(evidence.tree, holder) : []
  const path = evidence.tree.globalPath(source && !source.part ? source.node : holder)
  if (path?.startsWith('tools')) {
    return {
      at,
      message: `There is no tool \`${path}.${key}\`.${guess || elsewhere(evidence, holder, key)} \`${path}\` has: ${listOf(names)}.`,
    }
  }
  if (/^\d+$/.test(key) || key in Array.prototype || key in String.prototype) {
    return { at, tool, message: `${subject} is an object, not an array or a string.${remedy(type)}` }
  }
  return { at, tool, message: `${subject} has no field \`${key}\`.${guess} It has: ${listOf(names)}.` }
}

function isElement({ tree }: Evidence, holder: Node): boolean {
  return tree.initializer(holder) === undefined && !isCall(uncast(holder))
}

const MAX_SEARCHED = 200

/** Models drop the server's name, or join it to the tool's. */
function elsewhere(evidence: Evidence, holder: Node, key: string): string {
  const members = evidence.typeOf(holder).flatMap((variant) => variant.fields?.() ?? [])
  const nested = members
    .slice(0, MAX_SEARCHED)
    .flatMap(({ name, type }) => (always(type(), isResult) ? memberNames(type()).map((tool) => `${name}.${tool}`) : []))
  return didYouMean(key, nested)
}

function* notCallable(evidence: Evidence, call: Call): Iterable<Finding> {
  const callee = uncast(call.callee)
  const type = evidence.calleeType(call)
  if (!always(type, (variant) => isPrimitive(variant) || isResult(variant) || variant.kind === 'array')) return
  if (!isMember(callee) || !originOf(evidence.tree, callee) || type.some((variant) => variant.parameter?.())) return
  const members = always(type, isResult) ? ` It has: ${listOf(memberNames(type))}.` : ''
  const message = `${quote(evidence, callee)} is ${describe(type)}, not a function.${members}`
  yield { at: callee.property, message, tool: toolBehind(evidence, callee) }
}
