import { describeProperty } from './comment.ts'
import { isSchema, type Schema, SchemaDocument } from './document.ts'
import { intersect } from './intersect.ts'
import {
  ANY,
  type ArrayType,
  isWholeKind,
  membersOf,
  NEVER,
  NULL,
  type ObjectType,
  type Property,
  type Reference,
  type Type,
  typeOfValue,
  union,
} from './type.ts'

interface Scope {
  document: SchemaDocument
  references: Map<Schema, Reference>
  /** Names the root, should it refer to itself. */
  hint: string
  depth: number
}

/** Deeper than any real schema, and shallow enough for the stack here and in the compiler. */
const MAX_DEPTH = 200
const KINDS = ['object', 'array', 'string', 'number', 'boolean', 'null']
const IN_PLACE_KEYWORDS = [
  '$ref',
  '$dynamicRef',
  '$recursiveRef',
  'allOf',
  'anyOf',
  'oneOf',
  'if',
  'dependentSchemas',
  'dependencies',
]

/** A type that holds every valid instance of a JSON Schema. What it cannot understand, it does not constrain. */
export function schemaToType(schema: unknown, hint: string): Type {
  try {
    return convert(schema, { document: new SchemaDocument(schema), references: new Map(), hint, depth: 0 })
  } catch {
    // Schemas come from other people's servers; one that is not even JSON must not take the other tools with it.
    return ANY
  }
}

function convert(schema: unknown, outer: Scope): Type {
  if (schema === false) return NEVER
  if (!isSchema(schema)) return ANY
  if (outer.depth > MAX_DEPTH) throw new RangeError('The schema is nested too deeply.')
  const scope = { ...outer, depth: outer.depth + 1 }
  const type = constraints(schema, scope).reduce((a, b) => intersect(a, b))
  return schema.nullable === true ? union([type, NULL]) : type
}

function constraints(schema: Schema, scope: Scope): Type[] {
  if (schema.not === true || (isSchema(schema.not) && Object.keys(schema.not).length === 0)) return [NEVER]
  const own = convertKinds(schema, scope)
  const parts = [own]
  if (schema.const !== undefined) parts.push(typeOfValue(schema.const))
  if (Array.isArray(schema.enum)) parts.push(union(schema.enum.map((value) => typeOfValue(value))))
  // Drafts before 2019-09 ignore the keywords beside a `$ref`, but the validator of calls applies them in every draft.
  if ('$ref' in schema) parts.push(convertReference(schema, scope))
  for (const part of list(schema.allOf)) parts.push(convert(part, scope))
  for (const branches of [list(schema.anyOf), list(schema.oneOf)]) {
    // "One of these keys" would repeat the whole object for each key. Validation at run time enforces it.
    if (branches.every(onlyRequiresKeys)) continue
    parts.push(union(branches.map((branch) => convert(branch, scope))))
  }
  return parts
}

const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])

const entries = (value: unknown): [string, unknown][] => (isSchema(value) ? Object.entries(value) : [])

const onlyRequiresKeys = (schema: unknown): boolean =>
  isSchema(schema) && Object.keys(schema).every((keyword) => keyword === 'required')

/** Keywords apply only to their own kind: without `type`, `properties` still admits every string. */
function convertKinds(schema: Schema, scope: Scope): Type {
  const stated = [schema.type].flat().map((name) => (name === 'integer' ? 'number' : name))
  const isStated = stated.length > 0 && stated.every((name) => KINDS.includes(name as string))
  const members = (isStated ? stated : KINDS).map((name): Type => {
    if (name === 'object') return convertObject(schema, scope)
    if (name === 'array') return convertArray(schema, scope)
    return { kind: 'primitive', name: name as 'string' | 'number' | 'boolean' | 'null' }
  })
  return !isStated && members.every(isWholeKind) ? ANY : union(members)
}

function convertObject(schema: Schema, scope: Scope): ObjectType {
  const others = schema.additionalProperties ?? unevaluated(schema, 'unevaluatedProperties', scope)
  const patterns = entries(schema.patternProperties).map(([, value]) => value)
  const rest = union([others, ...patterns].map((value) => convert(value, scope)))
  const required = new Set(list(schema.required))
  const properties = new Map<string, Property>()
  for (const [key, value] of entries(schema.properties)) {
    const doc = describeProperty(value, scope.document)
    properties.set(key, { type: convert(value, scope), required: required.has(key), doc })
  }
  for (const key of required) {
    if (typeof key === 'string' && !properties.has(key)) properties.set(key, { type: rest, required: true, doc: '' })
  }
  return { kind: 'object', properties, rest }
}

function convertArray(schema: Schema, scope: Scope): ArrayType {
  const [head, tail] = Array.isArray(schema.items)
    ? [schema.items, schema.additionalItems]
    : [scope.document.dialect === 'legacy' ? [] : list(schema.prefixItems), schema.items]
  const prefix = head.map((item) => convert(item, scope))
  const isFull = prefix.length > 0 && typeof schema.maxItems === 'number' && schema.maxItems <= prefix.length
  const others = tail ?? ('contains' in schema ? true : unevaluated(schema, 'unevaluatedItems', scope))
  const required = typeof schema.minItems === 'number' ? Math.min(schema.minItems, prefix.length) : 0
  return { kind: 'array', prefix, required, rest: isFull ? NEVER : convert(others, scope) }
}

/** `unevaluated…` means `additional…` as long as no other subschema can evaluate the same value. */
function unevaluated(schema: Schema, keyword: string, scope: Scope): unknown {
  if (schema[keyword] === undefined || scope.document.dialect === 'legacy') return true
  return IN_PLACE_KEYWORDS.some((other) => other in schema) ? true : schema[keyword]
}

function convertReference(schema: Schema, scope: Scope): Type {
  const target = scope.document.resolve(schema)
  if (!isSchema(target)) return convert(target, scope)
  const known = scope.references.get(target)
  if (known) return known
  const hint = /[^#/]*$/.exec(String(schema.$ref).replace(/(\/(items|anyOf|oneOf|allOf|\d+))+$/, ''))?.[0]
  const reference: Reference = { kind: 'reference', hint: hint || scope.hint }
  scope.references.set(target, reference)
  const type = convert(target, scope)
  // TypeScript rejects `type A = A | B`.
  reference.target = isAliasOf(type, reference) ? ANY : type
  return reference
}

function isAliasOf(type: Type, reference: Reference, seen = new Set<Type>()): boolean {
  return membersOf(type).some((member) => {
    if (member === reference) return true
    if (member.kind !== 'reference' || !member.target || seen.has(member)) return false
    return isAliasOf(member.target, reference, seen.add(member))
  })
}
