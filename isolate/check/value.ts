export type Primitive = 'string' | 'number' | 'boolean' | 'bigint' | 'null' | 'undefined'

/** `instance` is a built-in object that is not JSON, such as a RegExp. `unknown` may be anything. */
export type Kind = Primitive | 'array' | 'object' | 'promise' | 'function' | 'instance' | 'unknown'

export interface Field {
  name: string
  optional: boolean
  type(): Type
}

/** One of the things that a value can be. Its parts are looked up only when asked for. */
export interface Variant {
  kind: Kind
  /** Whether the SDK declares this object or function. */
  sdk?: boolean
  literal?: unknown
  /** The class of an instance. */
  name?: string
  /** The elements of an array, or the value of a promise. */
  inner?(): Type
  field?(name: string): Field | undefined
  fields?(): Field[]
  /** The type of keys other than the fields, if the object allows any. */
  otherKeys?(): Type | undefined
  /** The type of the argument, if this can be called. */
  parameter?(): Type | undefined
  /** The signature, if this can be called. */
  print?(): string | undefined
}

/** All that a value can be. Never empty. */
export type Type = Variant[]

export const UNKNOWN: Type = [{ kind: 'unknown' }]

export const isNothing = ({ kind }: Variant): boolean => kind === 'null' || kind === 'undefined'
export const isResult = ({ kind, sdk }: Variant): boolean => kind === 'object' && sdk === true
export const isPromise = ({ kind }: Variant): boolean => kind === 'promise'
export const isPrimitive = ({ kind }: Variant): boolean => /^(string|number|boolean|bigint)$/.test(kind)

/** Whether a value passes the test whenever it is there at all. */
export function always(type: Type, test: (variant: Variant) => boolean): boolean {
  const present = type.filter((variant) => !isNothing(variant))
  return present.length > 0 && present.every(test)
}

export const innerOf = (type: Type): Type => type.flatMap((variant) => variant.inner?.() ?? [variant])

export const isArrayOf = (variant: Variant, test: (element: Variant) => boolean): boolean =>
  variant.kind === 'array' && always(innerOf([variant]), test)

const PROTOTYPES: Partial<Record<Kind, object>> = {
  string: String.prototype,
  number: Number.prototype,
  boolean: Boolean.prototype,
  array: Array.prototype,
  promise: Promise.prototype,
  function: Function.prototype,
}

/** Whether a value is certain not to have a member. Objects that the program made are never judged. */
export function lacks(variant: Variant, key: string): boolean {
  if (isResult(variant)) return !(key in Object.prototype) && !variant.field?.(key) && !variant.otherKeys?.()
  const prototype = PROTOTYPES[variant.kind]
  if (!prototype || (variant.kind === 'function' && !variant.sdk)) return false
  const isIndex = /^\d+$/.test(key) && (variant.kind === 'string' || variant.kind === 'array')
  return !isIndex && !(key in prototype)
}

export function memberNames(type: Type): string[] {
  const names = (variant: Variant): string[] =>
    variant.fields?.().map(({ name }) => name) ?? Object.getOwnPropertyNames(PROTOTYPES[variant.kind] ?? {})
  return [...new Set(type.flatMap(names))]
}

/** For messages: `a string or an array`. */
export function describe(type: Type): string {
  const one = ({ kind, literal, name = kind }: Variant): string => {
    if (literal !== undefined && kind !== 'boolean') return JSON.stringify(literal)
    return isNothing({ kind }) ? kind : `${/^[aeio]/i.test(name) ? 'an' : 'a'} ${name}`
  }
  const shown = type.length > 1 ? type.filter(({ kind }) => kind !== 'undefined') : type
  return listOf([...new Set(shown.map(one))], ' or ')
}

const MAX_LISTED = 20

export function listOf(names: string[], separator = ', '): string {
  const more = names.length > MAX_LISTED ? [`${names.length - MAX_LISTED} more`] : []
  return [...names.slice(0, MAX_LISTED), ...more].join(separator)
}
