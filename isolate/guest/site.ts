// Finds where in the program a call was made or a value was thrown.
import { programFile, type Site, type Wake } from '../protocol.ts'
import { create, exec, hasOwn, lock, NativeError, SafeMap } from './primordials.ts'

type Callee = (...args: never[]) => unknown

const { captureStackTrace } = NativeError as Partial<ErrorConstructor>
const programFrame = new RegExp(`^ +at .*?${programFile}:(\\d+:\\d+)`, 'm')
const maxOrigins = 1000
const origins = new SafeMap<unknown, Site>()
/** The recorded successes that the guest has, by their number less `firstRecorded`. */
let recorded: Record<number, Wake[number]> = create(null)
let firstRecorded = 0

export function lockStackTraces(): void {
  lock(NativeError, 'prepareStackTrace', undefined)
  lock(NativeError, 'stackTraceLimit', 16)
}

function siteIn(stack: unknown): Site {
  return (typeof stack === 'string' && exec(programFrame, stack)?.[1]) || ''
}

/** `callee` is a function on the stack. V8 is spared printing its frame and those above it. */
export function currentSite(callee?: Callee): Site {
  if (!callee || !captureStackTrace) return siteIn(new NativeError().stack)
  const holder = { __proto__: null, stack: '' }
  captureStackTrace(holder, callee)
  return siteIn(holder.stack)
}

export function setRecordedSites(wakes: Wake[], nextNumber: number): void {
  recorded = create(null)
  firstRecorded = nextNumber
  for (let index = 0; index < wakes.length; index++) {
    const wake = wakes[index] as Wake
    for (let at = 0; at < wake.length; at++) {
      const member = wake[at] as Wake[number]
      if (member.n >= nextNumber && hasOwn(member, 'made')) recorded[member.n - nextNumber] = member
    }
  }
}

/** Reading the stack costs as much as all the rest of a call, so one that repeats a recorded success is spared it. */
export function siteOfCall(n: number, toolName: string, args: string, callee: Callee): Site {
  const member = recorded[n - firstRecorded]
  return member && member.made === `${toolName}(${args})` ? (member.site as Site) : currentSite(callee)
}

/** Remembers where a value was thrown, unless it is an error from elsewhere, which keeps the line of its stack. */
export function noteThrown<Value>(value: Value, madeHere = false): Value {
  const site = value instanceof NativeError && !madeHere ? '' : currentSite()
  if (site === '') return value
  if (origins.size >= maxOrigins) origins.clear()
  origins.set(value, site)
  return value
}

export function siteOfThrown(value: unknown): Site {
  return origins.get(value) ?? (value instanceof NativeError ? siteIn(value.stack) : '')
}

/** Makes an error that was created outside the program's stack point at a site in it. */
export function placeError(error: Error, site: Site): void {
  error.stack = `${error.name}: ${error.message}\n    at ${programFile}:${site}`
}
