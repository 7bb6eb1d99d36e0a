/** A set of JSON values that TypeScript can spell. It may hold more than its schema admits, never less. */
export type Type =
  | { kind: 'any' }
  | { kind: 'primitive'; name: 'string' | 'number' | 'boolean' | 'null' }
  | { kind: 'literal'; value: string | number | boolean }
  | { kind: 'union'; members: Type[] }
  | ArrayType
  | ObjectType
  | Reference

/** `rest` is the type of the items after `prefix`. The first `required` items of `prefix` must be there. */
export interface ArrayType {
  kind: 'array'
  prefix: Type[]
  required: number
  rest: Type
}

/** `rest` is the type of every other key: `NEVER` for a closed object. */
export interface ObjectType {
  kind: 'object'
  properties: Map<string, Property>
  rest: Type
}

export interface Property {
  type: Type
  required: boolean
  doc: string
}

/** The target of a `$ref`. `target` is unset while it is being converted, which only a cycle can observe. */
export interface Reference {
  kind: 'reference'
  hint: string
  target?: Type
}

export const ANY: Type = { kind: 'any' }
export const NEVER: Type = { kind: 'union', members: [] }
export const NULL: Type = { kind: 'primitive', name: 'null' }

export const isNever = (type: Type): boolean => type.kind === 'union' && type.members.length === 0

export const membersOf = (type: Type): Type[] => (type.kind === 'union' ? type.members : [type])

export function union(types: Type[]): Type {
  const members = [...new Set(types.flatMap(membersOf))]
  if (members.some((member) => member.kind === 'any')) return ANY
  return members.length === 1 && members[0] ? members[0] : { kind: 'union', members }
}

/** True for a type that admits every value of its kind, such as `string` or `any[]`. */
export function isWholeKind(type: Type): boolean {
  if (type.kind === 'array') return type.prefix.length === 0 && type.rest.kind === 'any'
  if (type.kind === 'object') return type.properties.size === 0 && type.rest.kind === 'any'
  return type.kind === 'primitive'
}

/** The members of a type, looking through unions and references but not into arrays or objects. */
export function alternatives(type: Type, seen = new Set<Type>()): Type[] {
  if (seen.has(type)) return []
  seen.add(type)
  if (type.kind === 'union') return type.members.flatMap((member) => alternatives(member, seen))
  return type.kind === 'reference' && type.target ? alternatives(type.target, seen) : [type]
}

export function admitsEmptyObject(type: Type): boolean {
  return alternatives(type).some(
    (member) =>
      member.kind === 'any' ||
      (member.kind === 'object' && [...member.properties.values()].every(({ required }) => !required)),
  )
}

const MAX_VALUE_DEPTH = 20

/** The type whose only value is `value`. */
export function typeOfValue(value: unknown, depth = 0): Type {
  if (value === null) return NULL
  if (typeof value === 'string' || typeof value === 'boolean') return { kind: 'literal', value }
  if (typeof value === 'number' && Number.isFinite(value)) return { kind: 'literal', value }
  if (typeof value !== 'object' || depth > MAX_VALUE_DEPTH) return ANY
  const typeOfItem = (item: unknown): Type => typeOfValue(item, depth + 1)
  if (Array.isArray(value)) return { kind: 'array', prefix: value.map(typeOfItem), required: value.length, rest: NEVER }
  const properties = new Map<string, Property>()
  for (const [key, item] of Object.entries(value))
    properties.set(key, { type: typeOfItem(item), required: true, doc: '' })
  return { kind: 'object', properties, rest: NEVER }
}
