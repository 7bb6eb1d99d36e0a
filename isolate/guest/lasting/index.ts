// The guest's part in making variables last. It gives a program the variables of earlier ones as globals, and in a
// replay that was started for the purpose, it collects the values that the program's variables have at its end.
// compile/lasting.ts puts the calls to `__dshExpose` and `__dshReached` into the program.
import type { Collected } from '../../../seams/variables.ts'
import type { Collecting, Setup } from '../../wire/protocol.ts'
import { tell } from '../host.ts'
import { define, defineProperty, global, hasOwn, lock, quote, SafeMap } from '../primordials.ts'
import { showWhenInspected } from '../variables.ts'
import { kindOf } from './kinds.ts'
import { followOrigins, isObject, origins } from './origins.ts'
import { Packer, type Sources } from './pack.ts'
import { unpack } from './unpack.ts'

type Accessor = [name: string, read: () => unknown, write: (value: unknown) => void]

// biome-ignore lint/security/noGlobalEval: it runs the functions of earlier programs, inside the isolate
const evaluate = eval

const readers = new SafeMap<string, () => unknown>()
const sources: Sources = new Map()
const usedByCarried = new SafeMap<string, true>()
let collecting: Collecting | undefined
let maxChars = 0
let wakes = 0

export function installLasting(): void {
  lock(global, '__dshExpose', expose)
  lock(global, '__dshReached', reached)
}

export function beginLasting({ carried, collect, maxValueChars }: Setup): void {
  collecting = collect
  maxChars = maxValueChars
  if (collect) followOrigins()
  if (!carried) return
  // They are evaluated apart from the program, so that the first line of the program in a stack is their caller's.
  if (carried.script) evaluate(carried.script)
  const allFunctions = (global.__dshFunctions ?? []) as object[]
  for (const snapshot of carried.snapshots) {
    const functions = allFunctions.splice(0, snapshot.functions.length)
    const { objects, values } = unpack(snapshot, functions)
    for (const [name, value] of values) {
      define(global, name, value)
      showWhenInspected(name)
    }
    for (const { uses } of snapshot.functions) for (const name of uses) usedByCarried.set(name, true)
    if (!collecting) continue
    for (const [index, source] of snapshot.functions.entries()) sources.set(functions[index], source)
    for (const [index, [, , , origin]] of snapshot.objects.entries()) {
      if (origin !== undefined) origins.set(objects[index] as object, snapshot.origins[origin] as string)
    }
  }
}

/** Lets carried functions see a variable that the program declares again. Until it has a value, they see the old one. */
function expose(accessors: Accessor[]): void {
  for (const [name, read, write] of accessors) {
    readers.set(name, read)
    const hadValue = hasOwn(global, name)
    let old = global[name]
    const get = (): unknown => (hadValue && !hasValue(read) ? old : read())
    const set = (value: unknown): void => {
      if (hadValue && !hasValue(read)) old = value
      else write(value)
    }
    if (!usedByCarried.has(name)) continue
    defineProperty(global, name, { get, set, configurable: true })
    showWhenInspected(name)
  }
  collectIfMayBeLast()
}

function hasValue(read: () => unknown): boolean {
  try {
    read()
    return true
  } catch {
    return false
  }
}

/** Called after each top-level declaration, with its names and their values in turn. */
function reached(...pairs: unknown[]): void {
  let names = ''
  for (let at = 0; at < pairs.length; at += 2) {
    const value = pairs[at + 1]
    if (isObject(value) ? kindOf(value) : typeof value !== 'symbol') names += `${names && ','}${quote(pairs[at])}`
  }
  collectIfMayBeLast()
  if (names) tell(`["reached",[${names}]]`)
}

/** A program that was cut off may never pause again after its last wake, so its variables are collected before it too. */
export function beforeWake(): void {
  if (++wakes === collecting?.wakes && collecting.cutOff) collect(collecting)
}

export function atPause(ended: boolean): void {
  if (collecting && ended) collect(collecting)
  else collectIfMayBeLast()
}

function collectIfMayBeLast(): void {
  if (collecting?.cutOff && wakes >= collecting.wakes) collect(collecting)
}

function read(name: string): unknown {
  const reader = readers.get(name)
  if (reader) return reader()
  if (!hasOwn(global, name)) throw new ReferenceError(name)
  return global[name]
}

function collect(request: Collecting): void {
  for (const source of request.functions) {
    if (hasValue(() => read(source.name))) sources.set(read(source.name), source)
  }
  let text = quote(new Packer(read, sources, origins).pack(request))
  if (text.length > maxChars) text = quote(tooLarge(request))
  tell(`["collected",${text}]`)
}

function tooLarge({ wanted }: Collecting): Collected {
  const problem = 'with the variables that go with it, it is larger than code-runtime.maxValueMb'
  return {
    snapshot: { values: [], objects: [], functions: [], origins: [] },
    verdicts: wanted.map((name) => [name, { problem }]),
  }
}
