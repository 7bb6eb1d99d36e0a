// The kinds of object that can be carried: for each, how to take one apart and how to put it together again.
//
// Unlike the rest of the guest, this folder uses built-ins that a program can change. A program that does so spoils
// only its own variables.
import { loadLibrary } from '../host.ts'
import { global } from '../primordials.ts'
import { ToolCallError } from '../tools.ts'

export interface Kind {
  /** Absent for a class of a library that may not be loaded. */
  prototype?: object | null
  /** All that it holds besides its enumerable properties. */
  contents(value: never): unknown[]
  /** Makes the object. A kind with `fill` is made empty, since its contents may lead back to it. */
  make(contents: never): object
  fill?(value: never, contents: unknown[]): void
}

type View = ArrayBufferView & { length?: number }
type ViewClass = { prototype: object; new (buffer: ArrayBuffer, offset: number, length: number): object }

const views = `DataView Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array
  Float32Array Float64Array BigInt64Array BigUint64Array`.split(/\s+/)
const errors = [Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError, ToolCallError]

function viewKind(name: string): [string, Kind] {
  const Class = global[name] as ViewClass
  const contents = (view: View): unknown[] => [view.buffer, view.byteOffset, view.length ?? view.byteLength]
  const make = (parts: [ArrayBuffer, number, number]): object => new Class(...parts)
  return [name, { prototype: Class.prototype, contents, make }]
}

function errorKind(Class: new (message: string) => Error): [string, Kind] {
  const contents = ({ message, cause }: Error): unknown[] => (cause === undefined ? [message] : [message, cause])
  const fill = (error: Error, [message, cause]: unknown[]): void => {
    error.message = String(message)
    if (cause !== undefined) Object.defineProperty(error, 'cause', { value: cause, writable: true, configurable: true })
  }
  return [Class.name, { prototype: Class.prototype, contents, make: () => new Class(''), fill }]
}

/** One character for each byte. */
function bufferText(buffer: ArrayBuffer): string {
  const chunkBytes = 8192
  const bytes = new Uint8Array(buffer)
  let text = ''
  for (let at = 0; at < bytes.length; at += chunkBytes)
    text += String.fromCharCode(...bytes.subarray(at, at + chunkBytes))
  return text
}

const array: Kind = {
  prototype: Array.prototype,
  contents: (items: unknown[]) => items,
  make: () => [],
  fill(items: unknown[], contents) {
    for (const item of contents) items.push(item)
  },
}

const map: Kind = {
  prototype: Map.prototype,
  contents: (entries: Map<unknown, unknown>) => [...entries].flat(),
  make: () => new Map(),
  fill(entries: Map<unknown, unknown>, contents) {
    for (let at = 0; at < contents.length; at += 2) entries.set(contents[at], contents[at + 1])
  },
}

const set: Kind = {
  prototype: Set.prototype,
  contents: (items: Set<unknown>) => [...items],
  make: () => new Set(),
  fill(items: Set<unknown>, contents) {
    for (const item of contents) items.add(item)
  },
}

const date: Kind = {
  prototype: Date.prototype,
  contents: (value: Date) => [value.getTime()],
  make: ([timeMs]: [number]) => new Date(timeMs),
}

let toml: { TomlDate: new (text: string) => Date } | undefined

/** Its text tells a date from a time, and a local one from one with an offset. */
const tomlDate: Kind = {
  contents: (value: Date) => [value.toISOString()],
  make([text]: [string]) {
    toml ??= loadLibrary<NonNullable<typeof toml>>('toml')
    return new toml.TomlDate(text)
  },
}

const regExp: Kind = {
  prototype: RegExp.prototype,
  contents: ({ source, flags, lastIndex }: RegExp) => [source, flags, lastIndex],
  make: ([source, flags, lastIndex]: [string, string, number]) =>
    Object.assign(new RegExp(source, flags), { lastIndex }),
}

const arrayBuffer: Kind = {
  prototype: ArrayBuffer.prototype,
  contents: (buffer: ArrayBuffer) => [bufferText(buffer)],
  make: ([text]: [string]) => Uint8Array.from(text, (character) => character.charCodeAt(0)).buffer,
}

export const kinds = new Map<string, Kind>([
  ['Object', { prototype: Object.prototype, contents: () => [], make: () => ({}) }],
  ['null', { prototype: null, contents: () => [], make: () => Object.create(null) }],
  ['Array', array],
  // The items of an array with holes are among its properties.
  [
    'SparseArray',
    {
      ...array,
      contents: ({ length }: unknown[]) => [length],
      make: ([length]: [number]) => new Array(length),
      fill: undefined,
    },
  ],
  ['Map', map],
  ['Set', set],
  ['Date', date],
  ['TomlDate', tomlDate],
  ['RegExp', regExp],
  ['ArrayBuffer', arrayBuffer],
  ...views.map(viewKind),
  ...errors.map(errorKind),
])

const namesByPrototype = new Map([...kinds].reverse().map(([name, { prototype }]) => [prototype, name]))

/** The name of an object's kind, or undefined if it cannot be carried. */
export function kindOf(value: object): string | undefined {
  const prototype = Object.getPrototypeOf(value)
  return (
    namesByPrototype.get(prototype) ?? (Object.hasOwn(prototype, Symbol.for('dsh.TomlDate')) ? 'TomlDate' : undefined)
  )
}
