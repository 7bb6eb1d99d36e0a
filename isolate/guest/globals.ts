// Makes the global object what a program is promised, with nothing in it that a replay could see differently.
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64'
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus'
import { encodeJson } from './encode.ts'
import { ask, loadLibrary, tell } from './host.ts'
import { apply, define, defineLazy, global, NativeTypeError, parse, quote, toText } from './primordials.ts'
import { subscribe } from './promises.ts'
import { clearTimer, requestTimer } from './requests.ts'

const webGlobals = ['URL', 'URLSearchParams', 'TextEncoder', 'TextDecoder', 'structuredClone', 'atob', 'btoa']
const maxDelayMs = 2 ** 31 - 1

export function installWebGlobals(): void {
  const load = (wanted: string): unknown => {
    // The library looks for native versions of these very globals, and must find none.
    for (const name of webGlobals) delete global[name]
    const library = loadLibrary<Record<string, unknown>>('web')
    for (const name of webGlobals) define(global, name, library[name])
    return library[wanted]
  }
  for (const name of webGlobals) defineLazy(global, name, () => load(name))
}

export function installLibraries(): void {
  const libraryOf = { YAML: 'yaml', TOML: 'toml', CSV: 'csv', sh: 'sh' } as const
  for (const [name, library] of Object.entries(libraryOf))
    defineLazy(global, name, () => loadLibrary<Record<string, unknown>>(library)[name])
}

/** Shared memory and WebAssembly escape the memory limit; the others would show the real clock or the collector. */
export function removeUnsafeGlobals(): void {
  for (const name of ['WebAssembly', 'SharedArrayBuffer', 'Atomics', 'Temporal']) delete global[name]
  class StrongRef {
    readonly deref: () => object
    constructor(target: object) {
      this.deref = () => target
    }
  }
  class IdleRegistry {
    register(): void {}
    unregister = (): boolean => false
  }
  define(global, 'WeakRef', StrongRef)
  define(global, 'FinalizationRegistry', IdleRegistry)
}

/** Models often call JSON.parse on a result that is already an object. This gives them an error that says so. */
export function explainParseOfObject(): void {
  define(JSON, 'parse', (text: string, reviver: Parameters<typeof parse>[1]) => {
    try {
      return parse(text, reviver)
    } catch (error) {
      if (typeof text !== 'object') throw error
      throw new NativeTypeError('JSON.parse needs a string, but this value is already an object. Use it as it is.')
    }
  })
}

export function seedRandom(seed: number): void {
  let generator: ReturnType<typeof xoroshiro128plus> | undefined
  define(Math, 'random', () => {
    if (!generator) {
      generator = xoroshiro128plus(seed)
      // The generator jumps ahead first, or nearby seeds would start with nearly the same numbers.
      generator.jump()
    }
    return uniformFloat64(generator)
  })
}

export function installTimers(fail: (error: unknown) => void): void {
  const guarded = (callback: unknown, args: unknown[]): (() => void) => {
    if (typeof callback !== 'function') throw new NativeTypeError('The callback must be a function.')
    return () => {
      try {
        apply(callback, undefined, args)
      } catch (error) {
        fail(error)
      }
    }
  }
  // Ids start at 1, since programs test them for truth.
  define(global, 'setTimeout', (callback: unknown, delay: number, ...args: unknown[]) => {
    const delayMs = delay > maxDelayMs ? maxDelayMs : delay > 0 ? +delay : 0
    return requestTimer(delayMs, guarded(callback, args)) + 1
  })
  define(global, 'clearTimeout', (id: number) => clearTimer(id - 1))
  define(global, 'queueMicrotask', (callback: unknown) => subscribe(undefined, guarded(callback, []), fail))
}

export const store = {
  get: (key: unknown): unknown => ask<unknown[]>(`["get",${quote(toText(key))}]`)[0],
  set: (key: unknown, value: unknown): void =>
    tell(`["set",${quote(toText(key))}${value === undefined ? '' : `,${encodeJson(value, 'value')}`}]`),
}
