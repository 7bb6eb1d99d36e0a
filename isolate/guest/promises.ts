// Neither engine can say which rejections were never handled, so the program's Promise is a subclass that knows.
// Its inner async functions are compiled to generators, which `runAsync` drives, so that theirs are of that class too.
import { apply, define, defineProperty, global, lock, NativePromise, objectPrototype, SafeMap } from './primordials.ts'
import { noteThrown } from './site.ts'

type Callback = (value: unknown) => unknown

const nativeThen = NativePromise.prototype.then
const unhandled = new SafeMap<object, unknown>()
let internal = false
let markHandled: (promise: object) => void
let capturedResolve: Callback
let capturedReject: Callback

function capture(resolve: Callback, reject: Callback): void {
  capturedResolve = resolve
  capturedReject = reject
}

class TrackedPromise extends NativePromise<unknown> {
  #handled = false

  constructor(executor: (resolve: Callback, reject: Callback) => void, notesOrigin = true) {
    super(capture)
    const resolve = capturedResolve
    const reject = capturedReject
    try {
      executor(
        (value) => {
          if (typeof value === 'function' || (typeof value === 'object' && value !== null)) this.#watch()
          resolve(value)
        },
        (reason) => {
          this.#watch()
          reject(notesOrigin ? noteThrown(reason) : reason)
        },
      )
    } catch (error) {
      this.#watch()
      reject(error)
    }
  }

  /** Watching costs a promise and a microtask, so it starts only if this promise has no handler and may reject. */
  #watch(): void {
    if (!this.#handled) listen(this, undefined, (reason) => this.#handled || void unhandled.set(this, reason))
  }

  static {
    markHandled = (promise) => {
      if (!(#handled in promise)) return
      promise.#handled = true
      unhandled.delete(promise)
    }
  }
}

/** Listens without counting as a handler, and without making another tracked promise. */
function listen(promise: object, onValue: Callback | undefined, onError: Callback): void {
  internal = true
  try {
    void apply(nativeThen, promise, [onValue, onError])
  } finally {
    internal = false
  }
}

export function installPromise(): void {
  lock(TrackedPromise, 'name', 'Promise')
  lock(TrackedPromise.prototype, 'constructor', TrackedPromise)
  lock(TrackedPromise.prototype, 'then', function then(this: object, onValue: unknown, onError: unknown) {
    markHandled(this)
    return apply(nativeThen, this, [onValue, onError])
  })
  void defineProperty(TrackedPromise, Symbol.species, { get: () => (internal ? undefined : TrackedPromise) })
  define(global, 'Promise', TrackedPromise)
}

export function createPromise(executor: (resolve: Callback, reject: Callback) => void): Promise<unknown> {
  return new TrackedPromise(executor, false)
}

/** Waits for a value as `await` would. The callbacks must not throw. */
export function subscribe(value: unknown, onValue: Callback, onError: Callback): void {
  const promise = value instanceof NativePromise ? value : new NativePromise((resolve) => fulfil(resolve, value))
  markHandled(promise)
  listen(promise, onValue, onError)
}

export function fulfil(resolve: Callback, value: unknown): void {
  // If the program put a `then` on Object.prototype, every result would be taken for a promise.
  if ('then' in objectPrototype) delete objectPrototype.then
  resolve(value)
}

/** Stands in for esbuild's `__async`, which would break if the program replaced Promise. */
export function runAsync(receiver: unknown, args: unknown[] | null, body: () => Generator): Promise<unknown> {
  return createPromise((resolve, reject) => {
    const generator: Generator = apply(body, receiver, args ?? [])
    const resume = (method: 'next' | 'throw', input: unknown): void => {
      try {
        const { done, value } = generator[method](input)
        if (done) fulfil(resolve, value)
        else subscribe(value, onValue, onError)
      } catch (error) {
        reject(error)
      }
    }
    const onValue = (value: unknown): void => resume('next', value)
    const onError = (error: unknown): void => resume('throw', error)
    onValue(undefined)
  })
}

/** The earliest rejection that nothing has handled so far. */
export function firstUnhandled(): { reason: unknown } | undefined {
  let first: { reason: unknown } | undefined
  unhandled.forEach((reason) => {
    first ??= { reason }
  })
  return first
}
