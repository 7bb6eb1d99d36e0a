import type { Node, ObjectExpression } from '@babel/types'
import type { Evidence } from './evidence.ts'
import { isCast, isNullish, keyOf, literalOf } from './syntax.ts'
import { isNothing, isResult, type Kind, type Primitive, type Type, UNKNOWN, type Variant } from './value.ts'

/** A value on its way into a tool. */
export interface Given {
  type: Type
  /** Where to report it. */
  at: Node
  /** The expression that made it, if that is known. Its parts have lines of their own. */
  node?: Node
  /** Whether it is made in the call itself, where no other reference can have changed it. */
  inline: boolean
  path: string
  depth: number
}

export interface Entries {
  values: Map<string, Given & { key: Node }>
  /** Whether there may be more keys than these. */
  open: boolean
}

type Place = Pick<Given, 'inline' | 'path' | 'depth'>

/** Types can be recursive, and constants can refer to each other. */
export const MAX_DEPTH = 8

export const pathTo = (path: string, key: string): string => (path ? `${path}.${key}` : key)

export const inside = ({ inline, depth }: Place, path: string): Place => ({ inline, path, depth: depth + 1 })

export function givenAt(evidence: Evidence, at: Node, place: Place): Given {
  const type = literalType(at) ?? evidence.typeOf(at)
  const kind = type.some(({ kind }) => kind === 'unknown') ? builtKind(evidence, at) : undefined
  if (kind) return { ...place, at, type: [{ kind, inner: () => UNKNOWN, otherKeys: () => UNKNOWN }] }
  let node = at
  for (let steps = 0; steps < MAX_DEPTH; steps++) {
    node = isCast(node) ? node.expression : (evidence.tree.initializer(node) ?? node)
  }
  return { ...place, type, at, node, inline: place.inline && node === at && node.type.endsWith('Expression') }
}

/** Whatever is put into a constant array or object, it stays an array or an object. */
function builtKind({ tree }: Evidence, node: Node): Kind | undefined {
  const annotation = tree.constant(node)?.typeAnnotation
  if (annotation?.type === 'TSTypeAnnotation' && annotation.typeAnnotation.type === 'TSAnyKeyword') return undefined
  const start = tree.initializer(node)
  return start?.type === 'ArrayExpression' ? 'array' : start?.type === 'ObjectExpression' ? 'object' : undefined
}

/** Spares a round trip, and keeps an object that spreads an untyped value from being untyped as a whole. */
function literalType(node: Node): Type | undefined {
  if (node.type === 'ObjectExpression') return [{ kind: 'object' }]
  if (node.type === 'ArrayExpression') return [{ kind: 'array' }]
  const literal = literalOf(node)
  return literal === undefined ? undefined : [{ kind: typeof literal as Primitive, literal }]
}

/** The keys that an object is certain to have. */
export function entriesOf(evidence: Evidence, given: Given, variant: Variant): Entries {
  const { node } = given
  const literal = node?.type === 'ObjectExpression'
  const entries = literal ? writtenEntries(evidence, given, node) : typedEntries(evidence, given, variant)
  if (literal && given.inline) return entries
  const { keys } = evidence.changes
  return { values: new Map([...entries.values].filter(([key]) => !keys.has(key))), open: entries.open || keys.size > 0 }
}

function writtenEntries(evidence: Evidence, given: Given, object: ObjectExpression): Entries {
  const entries: Entries = { values: new Map(), open: false }
  for (const property of object.properties) {
    const key = property.type === 'ObjectProperty' ? keyOf(property) : undefined
    if (property.type === 'ObjectProperty' && key !== undefined) {
      const value = givenAt(evidence, property.value, inside(given, pathTo(given.path, key)))
      // An undefined property is absent.
      if (isNullish(property.value) && property.value.type !== 'NullLiteral') entries.values.delete(key)
      else entries.values.set(key, { ...value, key: property })
      continue
    }
    const { values, open } = spreadEntries(evidence, given, property)
    entries.open ||= open
    // What cannot be seen may replace any value before it.
    if (open) for (const value of entries.values.values()) value.type = UNKNOWN
    for (const [name, value] of values) entries.values.set(name, value)
  }
  return entries
}

function spreadEntries(evidence: Evidence, object: Given, property: Node): Entries {
  const unseen: Entries = { values: new Map(), open: true }
  if (property.type !== 'SpreadElement' || object.depth > MAX_DEPTH) return unseen
  const spread = givenAt(evidence, property.argument, inside(object, object.path))
  const [variant, ...others] = spread.type
  return variant?.kind === 'object' && others.length === 0 ? entriesOf(evidence, spread, variant) : unseen
}

function typedEntries({ tree }: Evidence, { at, path, depth }: Given, variant: Variant): Entries {
  const fields = variant.fields?.() ?? []
  const certain = fields.filter((field) => !field.optional && !field.type().every(isNothing))
  const values: Entries['values'] = new Map()
  for (const { name, type } of certain) {
    values.set(name, { type: type(), at, key: at, inline: false, path: pathTo(path, name), depth: depth + 1 })
  }
  // TypeScript forgets the keys of a dictionary that is spread into another object.
  const spreads = (node: Node): boolean =>
    node.type === 'SpreadElement' && tree.parent(node)?.type === 'ObjectExpression'
  const hidden = variant.otherKeys?.() !== undefined || (!isResult(variant) && tree.nodes.some(spreads))
  return { values, open: hidden || certain.length < fields.length }
}
