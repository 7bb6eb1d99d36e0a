// Writes JSON text. JSON.stringify would drop or distort what is not JSON in silence, and obey a planted `toJSON`.
import { exceed } from './host.ts'
import {
  exec,
  isArray,
  isFiniteNumber,
  keys,
  NativeTypeError,
  quote,
  SafeMap,
  slice,
  tagOf,
  toText,
} from './primordials.ts'

/** Gives what to write in place of a value that is not a JSON primitive. May call `refuse`. */
export type Convert = (value: unknown, refuse: (what: string) => never) => unknown

/** The host walks values recursively, so depth must stay well within its stack. */
const maxDepth = 1000
const identifier = /^[A-Za-z_$][\w$]*$/
let maxChars = Number.POSITIVE_INFINITY

export function setMaxValueChars(chars: number): void {
  maxChars = chars
}

export function checkSize(chars: number): void {
  if (chars > maxChars) exceed('maxValueMb')
}

function primitiveText(value: unknown): string | undefined {
  if (typeof value === 'string') return quote(value)
  if (typeof value === 'number') return isFiniteNumber(value) ? `${value}` : undefined
  return typeof value === 'boolean' || value === null ? `${value}` : undefined
}

class Encoder {
  readonly root: string
  readonly #convert: Convert
  readonly #ancestors = new SafeMap<unknown, true>()
  readonly #path = { __proto__: null } as unknown as Record<number, string | number>
  #depth = 0

  constructor(root: string, convert: Convert) {
    this.root = root
    this.#convert = convert
  }

  readonly #refuse = (what: string): never => {
    let path = this.root
    for (let level = 0; level < this.#depth; level++) {
      const key = this.#path[level]
      path += typeof key === 'string' && exec(identifier, key) ? `.${key}` : `[${quote(key)}]`
    }
    throw new NativeTypeError(`${path.length > 200 ? `${slice(path, 0, 200)}...` : path} ${what}`)
  }

  write(original: unknown): string | undefined {
    const text = primitiveText(original)
    if (text !== undefined) return text
    const value = this.#convert(original, this.#refuse)
    if (typeof value !== 'object' || value === null) return primitiveText(value)
    if (this.#ancestors.has(original)) this.#refuse('is a cycle: it refers to an object that contains it.')
    if (this.#depth >= maxDepth) this.#refuse(`is nested more than ${maxDepth} levels deep.`)
    this.#ancestors.set(original, true)
    const level = this.#depth++
    const result = isArray(value) ? this.#array(value, level) : this.#object(value as Record<string, unknown>, level)
    this.#depth--
    this.#ancestors.delete(original)
    return result
  }

  #array(items: unknown[], level: number): string {
    let text = ''
    for (let index = 0; index < items.length; index++) {
      this.#path[level] = index
      text += `${index === 0 ? '' : ','}${this.write(items[index]) ?? 'null'}`
      checkSize(text.length)
    }
    return `[${text}]`
  }

  #object(object: Record<string, unknown>, level: number): string {
    const names = keys(object)
    let text = ''
    for (let index = 0; index < names.length; index++) {
      const name = names[index] as string
      const value = object[name]
      this.#path[level] = name
      const member = value === undefined ? undefined : this.write(value)
      if (member !== undefined) text += `${text === '' ? '' : ','}${quote(name)}:${member}`
      checkSize(text.length)
    }
    return `{${text}}`
  }
}

/** Throws a TypeError with the path, from `root`, of a part that cannot be written. */
export function encode(value: unknown, root: string, convert: Convert): string | undefined {
  const text = new Encoder(root, convert).write(value)
  checkSize(text?.length ?? 0)
  return text
}

const onlyJson: Convert = (value, refuse) => {
  if (value === undefined || typeof value === 'number') return refuse(`is ${toText(value)}, which is not JSON.`)
  const type = typeof value === 'object' ? slice(tagOf(value), 8, -1) : typeof value
  if (type === 'Object' || type === 'Array') return value
  if (type === 'Promise') return refuse('is a Promise, which is not JSON. Add await.')
  return refuse(`is of type ${type}, which is not JSON. Convert it to a string, number, array or plain object.`)
}

/** Kept for reuse only while idle: a getter may start a nested encoding, and an encoder that threw cannot be reused. */
let spare: Encoder | undefined

export function encodeJson(value: unknown, root: string): string {
  const encoder = spare?.root === root ? spare : new Encoder(root, onlyJson)
  spare = undefined
  const text = encoder.write(value) as string
  spare = encoder
  checkSize(text.length)
  return text
}
