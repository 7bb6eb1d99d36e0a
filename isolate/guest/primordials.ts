// Built-ins, captured before the program can change them. For the same reason, code that the bridge depends on
// avoids iterators, spreading and the methods of arrays and strings.

type Method = (this: never, ...args: never[]) => unknown

/** Turns a method into a function that takes its receiver first. */
function uncurry<Signature>(method: Method): Signature {
  return Function.prototype.call.bind(method) as Signature
}

export const global = globalThis as unknown as Record<string, unknown>
export const { parse, stringify: quote } = JSON
export const { create, defineProperty, getPrototypeOf, hasOwn, keys, prototype: objectPrototype } = Object
export const { isArray } = Array
export const { isFinite: isFiniteNumber } = Number
export const { apply, construct } = Reflect
export const NativeError = Error
export const NativeTypeError = TypeError
export const NativePromise = Promise
export const toText = String
export const slice = uncurry<(text: string, start: number, end?: number) => string>(String.prototype.slice)
export const exec = uncurry<(pattern: RegExp, text: string) => RegExpExecArray | null>(RegExp.prototype.exec)
export const tagOf = uncurry<(value: unknown) => string>(Object.prototype.toString)

/** A Map with its own copies of the methods. */
export class SafeMap<Key, Value> extends Map<Key, Value> {
  // biome-ignore lint/complexity/noUselessConstructor: the default one may spread its arguments
  constructor() {
    super()
  }
}
for (const name of ['get', 'set', 'has', 'delete', 'clear', 'forEach', 'size']) {
  defineProperty(SafeMap.prototype, name, Object.getOwnPropertyDescriptor(Map.prototype, name) as PropertyDescriptor)
}

function descriptor(fields: PropertyDescriptor): PropertyDescriptor {
  return { __proto__: null, ...fields } as PropertyDescriptor
}

/** Defines a property that the program may replace, as it may a built-in. */
export function define(target: object, name: PropertyKey, value: unknown, enumerable = false): void {
  defineProperty(target, name, descriptor({ value, enumerable, writable: true, configurable: true }))
}

/** Defines a property that the bridge depends on. Outside strict mode, assigning to it does nothing. */
export function lock(target: object, name: PropertyKey, value: unknown): void {
  defineProperty(target, name, descriptor({ value, writable: false, configurable: false }))
}

/** Defines a property whose value is made when it is first read. */
export function defineLazy(target: object, name: string, make: () => unknown, enumerable = false): void {
  const set = (value: unknown): void => define(target, name, value, enumerable)
  const get = (): unknown => {
    const value = make()
    set(value)
    return value
  }
  defineProperty(target, name, descriptor({ get, set, enumerable, configurable: true }))
}
