import {
  type ArrayType,
  alternatives,
  isNever,
  isWholeKind,
  NEVER,
  type ObjectType,
  type Property,
  type Type,
  union,
} from './type.ts'

const MAX_DEPTH = 8
const MAX_COMBINATIONS = 32
/** Two recursive unions multiply at every level, so the pairs of objects and arrays are also counted in total. */
const MAX_TOTAL_COMBINATIONS = 256

interface Limits {
  depth: number
  spent: { combinations: number }
}

/**
 * The values that are in both types. TypeScript's `&` will not do: an open object would reopen a closed one.
 * Where the exact answer is too large or recursive, one operand stands in for it, since each is a superset.
 */
export function intersect(a: Type, b: Type, { depth, spent }: Limits = { depth: 0, spent: { combinations: 0 } }): Type {
  if (a.kind === 'any') return b
  if (b.kind === 'any' || a === b || depth > MAX_DEPTH) return a
  const left = alternatives(a)
  const right = alternatives(b)
  if (covers(left, right)) return b
  if (covers(right, left)) return a
  const combinations = left.filter(isComposite).length * right.filter(isComposite).length
  if (combinations > MAX_COMBINATIONS || spent.combinations + combinations > MAX_TOTAL_COMBINATIONS) return a
  spent.combinations += combinations
  return union(left.flatMap((x) => right.map((y) => intersectMembers(x, y, { depth: depth + 1, spent }))))
}

const isComposite = (type: Type): boolean => type.kind === 'object' || type.kind === 'array'

function kindOf(type: Type): string {
  if (type.kind === 'literal') return typeof type.value
  return type.kind === 'primitive' ? type.name : type.kind
}

/** Returning an operand untouched when the other adds nothing keeps the names in it. */
function covers(wide: Type[], narrow: Type[]): boolean {
  const kinds = new Set(wide.filter(isWholeKind).map(kindOf))
  return wide.some(({ kind }) => kind === 'any') || narrow.every((type) => kinds.has(kindOf(type)))
}

function intersectMembers(a: Type, b: Type, limits: Limits): Type {
  // A reference here is part of a cycle that is still being converted.
  if (a.kind === 'reference') return isWholeKind(b) ? a : b
  if (b.kind === 'reference') return isWholeKind(a) ? b : a
  if (kindOf(a) !== kindOf(b)) return NEVER
  if (a.kind === 'object' && b.kind === 'object') return intersectObjects(a, b, limits)
  if (a.kind === 'array' && b.kind === 'array') return intersectArrays(a, b, limits)
  if (a.kind === 'literal' && b.kind === 'literal') return a.value === b.value ? a : NEVER
  return a.kind === 'literal' ? a : b
}

function intersectObjects(a: ObjectType, b: ObjectType, limits: Limits): Type {
  const properties = new Map<string, Property>()
  for (const key of new Set([...a.properties.keys(), ...b.properties.keys()])) {
    const x = a.properties.get(key)
    const y = b.properties.get(key)
    const type = intersect(x?.type ?? a.rest, y?.type ?? b.rest, limits)
    const required = Boolean(x?.required || y?.required)
    if (required && isNever(type)) return NEVER
    properties.set(key, { type, required, doc: x?.doc || y?.doc || '' })
  }
  return { kind: 'object', properties, rest: intersect(a.rest, b.rest, limits) }
}

function intersectArrays(a: ArrayType, b: ArrayType, limits: Limits): Type {
  const prefix = Array.from({ length: Math.max(a.prefix.length, b.prefix.length) }, (_, index) =>
    intersect(a.prefix[index] ?? a.rest, b.prefix[index] ?? b.rest, limits),
  )
  const required = Math.max(a.required, b.required)
  if (prefix.slice(0, required).some(isNever)) return NEVER
  return { kind: 'array', prefix, required, rest: intersect(a.rest, b.rest, limits) }
}
