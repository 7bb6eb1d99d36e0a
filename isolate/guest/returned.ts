// Turns the value that a program returns into JSON, as its author would have meant it.
import { encode } from './encode.ts'
import {
  apply,
  create,
  define,
  getPrototypeOf,
  hasOwn,
  isArray,
  NativeError,
  NativePromise,
  objectPrototype,
  SafeMap,
  toText,
} from './primordials.ts'
import { subscribe } from './promises.ts'

type Loose = Record<PropertyKey, unknown>

const NativeMap = Map
const NativeRegExp = RegExp
const { iterator } = Symbol
const { from: toArray } = Array
const forEachEntry = Map.prototype.forEach
const waiting = Symbol('waiting')

/** What each promise or iterator stands for. Encoding starts again when promises settle, and both are read only once. */
const known = new SafeMap<unknown, unknown>()

/** `subscribed` means that promises were found that may have settled already. There is no `text` for undefined. */
export type Encoded = { text?: string } | 'waiting' | 'subscribed'

export function encodeReturned(value: unknown, onError: (error: unknown) => void): Encoded {
  let incomplete: Encoded | undefined
  const convert = (part: unknown): unknown => {
    if (!(part instanceof NativePromise)) return toPlain(part)
    if (!known.has(part)) {
      known.set(part, waiting)
      incomplete = 'subscribed'
      subscribe(part, (result) => void known.set(part, result), onError)
    }
    if (known.get(part) !== waiting) return convert(known.get(part))
    incomplete ??= 'waiting'
    return null
  }
  const text = encode(value, 'The returned value', convert)
  return incomplete ?? { text }
}

function toPlain(value: unknown): unknown {
  if (typeof value === 'bigint') return toText(value)
  if (typeof value === 'number' && value - value !== 0) return null
  if (typeof value !== 'object' || value === null || isArray(value)) return value
  if (getPrototypeOf(value) === objectPrototype && !hasOwn(value, 'toJSON')) return value
  if (value instanceof NativeError) return { name: value.name, message: value.message }
  if (value instanceof NativeMap) return mapToObject(value)
  if (value instanceof NativeRegExp) return toText(value)
  const { toJSON, [iterator]: iterate } = value as Loose
  const planted = toJSON === (objectPrototype as unknown as Loose).toJSON
  if (typeof toJSON === 'function' && !planted) return apply(toJSON, value, [])
  if (typeof iterate !== 'function') return value
  if (!known.has(value)) known.set(value, toArray(value as Iterable<unknown>))
  return known.get(value)
}

function mapToObject(map: Map<unknown, unknown>): object {
  const object = create(null)
  const add = (item: unknown, key: unknown): void => {
    const name = typeof key === 'object' ? encode(key, 'A key of a returned Map', toPlain) : key
    define(object, toText(name), item, true)
  }
  apply(forEachEntry, map, [add])
  return object
}
