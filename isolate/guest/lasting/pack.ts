// Turns the variables that a later program wants into a Snapshot. None of the program's code runs meanwhile.
import type { Collected, FunctionSource, Slot, Snapshot, SnapshotObject } from '../../../seams/variables.ts'
import type { Collecting } from '../../wire/protocol.ts'
import { type Kind, kindOf, kinds } from './kinds.ts'
import { isObject } from './origins.ts'

/** The functions that can be made again from their text. */
export type Sources = Map<unknown, Collecting['functions'][number]>

interface Parts {
  kind: string
  contents: unknown[]
  /** Keys and values in turn. */
  properties: unknown[]
}

/** All that one variable leads to. */
interface Survey {
  value: unknown
  objects: Map<object, Parts>
  uses: Set<string>
  problem?: string
}

export class Packer {
  readonly #read: (name: string) => unknown
  readonly #sources: Sources
  readonly #origins: WeakMap<object, string>

  /** `read` throws for a variable that has no value. */
  constructor(read: (name: string) => unknown, sources: Sources, origins: WeakMap<object, string>) {
    this.#read = read
    this.#sources = sources
    this.#origins = origins
  }

  pack({ wanted, current }: Collecting): Collected {
    const surveys = new Map<string, Survey>()
    const needed = new Set(wanted)
    for (const name of needed) {
      const survey = this.#survey(name)
      surveys.set(name, survey)
      if (!survey.problem) for (const used of survey.uses) if (current.includes(used)) needed.add(used)
    }
    const packed = new Map([...surveys].filter(([, { problem }]) => !problem))
    this.#addSharers(
      packed,
      current.filter((name) => !needed.has(name)),
    )
    return {
      snapshot: this.#snapshot(packed),
      verdicts: [...surveys].map(([name, { problem, uses }]) => [name, problem ? { problem } : { uses: [...uses] }]),
    }
  }

  /** A change to an object must show in every variable that leads to it, so those variables travel together. */
  #addSharers(packed: Map<string, Survey>, others: string[]): void {
    const queue = [...packed.values()].filter(({ objects }) => objects.size > 0)
    if (queue.length === 0) return
    const left = new Map(others.map((name) => [name, this.#survey(name)]))
    for (const { objects } of queue) {
      for (const [name, other] of left) {
        if (other.problem || !overlap(objects, other.objects)) continue
        left.delete(name)
        packed.set(name, other)
        queue.push(other)
      }
    }
  }

  #survey(name: string): Survey {
    const survey: Survey = { value: undefined, objects: new Map(), uses: new Set() }
    try {
      survey.value = this.#read(name)
    } catch {
      return { ...survey, problem: 'its program ended before it got a value' }
    }
    const stack = [survey.value]
    const follow = (part: unknown): void => {
      if (isObject(part) || typeof part === 'symbol') stack.push(part)
    }
    while (stack.length > 0) {
      const value = stack.pop()
      if (typeof value === 'symbol') return { ...survey, problem: 'it holds a symbol' }
      if (!isObject(value) || survey.objects.has(value)) continue
      const parts = this.#takeApart(value)
      if (typeof parts === 'string')
        return { ...survey, problem: `it ${value === survey.value ? 'is' : 'holds'} ${parts}` }
      survey.objects.set(value, parts)
      if (parts.kind === 'Function') for (const used of this.#sources.get(value)?.uses ?? []) survey.uses.add(used)
      parts.contents.forEach(follow)
      parts.properties.forEach(follow)
    }
    return survey
  }

  /** The parts of an object, or what it is if it cannot be carried. */
  #takeApart(value: object): Parts | string {
    const source = typeof value === 'function' ? this.#sources.get(value) : undefined
    let kind = source ? 'Function' : kindOf(value)
    if (source?.problem) return source.problem
    if (!kind) return describe(value)
    let keys = ArrayBuffer.isView(value) ? [] : Object.keys(value)
    if (Array.isArray(value)) {
      // Indexes come first among the keys, so the last one is in its place only if there is no hole.
      if (value.length === 0 || keys[value.length - 1] === String(value.length - 1)) keys = keys.slice(value.length)
      else kind = 'SparseArray'
    }
    const properties: unknown[] = []
    for (const key of keys) {
      const property = Object.getOwnPropertyDescriptor(value, key) as PropertyDescriptor
      if (!('value' in property)) return `an object with a getter or setter, ${key}`
      properties.push(key, property.value)
    }
    try {
      return { kind, contents: source ? [] : (kinds.get(kind) as Kind).contents(value as never), properties }
    } catch {
      return `an object that only looks like a ${kind}`
    }
  }

  #snapshot(packed: Map<string, Survey>): Snapshot {
    const all: [object, Parts][] = []
    const indexes = new Map<object, number>()
    for (const survey of packed.values()) {
      survey.objects.forEach((parts, object) => {
        if (!indexes.has(object)) indexes.set(object, all.push([object, parts]) - 1)
      })
    }
    const slotOf = (value: unknown): Slot => (isObject(value) ? [indexes.get(value) as number] : primitiveSlot(value))
    const functions: FunctionSource[] = []
    const origins = new Map<string, number>()
    const objects = all.map(([object, { kind, contents, properties }]): SnapshotObject => {
      const source = kind === 'Function' && this.#sources.get(object)
      const slots = source ? [functions.push(source) - 1] : contents.map(slotOf)
      const origin = this.#origins.get(object)
      if (origin === undefined) return [kind, slots, properties.map(slotOf)]
      if (!origins.has(origin)) origins.set(origin, origins.size)
      return [kind, slots, properties.map(slotOf), origins.get(origin)]
    })
    const values = [...packed].map(([name, { value }]): [string, Slot] => [name, slotOf(value)])
    return { values, objects, functions, origins: [...origins.keys()] }
  }
}

function overlap(a: Map<object, Parts>, b: Map<object, Parts>): boolean {
  if (a.size > b.size) return overlap(b, a)
  for (const object of a.keys()) if (b.has(object)) return true
  return false
}

function primitiveSlot(value: unknown): Slot {
  if (value === undefined) return ['undefined']
  if (typeof value === 'bigint') return ['bigint', String(value)]
  if (Object.is(value, -0)) return ['number', '-0']
  return typeof value === 'number' && !Number.isFinite(value) ? ['number', String(value)] : (value as Slot)
}

function describe(value: object): string {
  if (value instanceof Promise) return 'a promise'
  if (typeof value !== 'function') {
    const prototype = Object.getPrototypeOf(value)
    // The classes of bundled libraries, such as `URL`, have minified names.
    const tag = Object.getOwnPropertyDescriptor(prototype, Symbol.toStringTag)?.value
    return `an instance of ${tag || prototype.constructor?.name || 'a class that is not plain data'}`
  }
  if (/^class\b/.test(Function.prototype.toString.call(value))) return 'a class'
  return 'a closure or method, and not a function that was declared at the top level'
}
