// Finds where in the program a call was made or a value was thrown.
import { programFile, type Site } from '../protocol.ts'
import { exec, lock, NativeError, SafeMap } from './primordials.ts'

const programFrame = new RegExp(`^ +at .*?${programFile}:(\\d+:\\d+)`, 'm')
const maxOrigins = 1000
const origins = new SafeMap<unknown, Site>()

export function lockStackTraces(): void {
  lock(NativeError, 'prepareStackTrace', undefined)
  lock(NativeError, 'stackTraceLimit', 16)
}

function siteIn(stack: unknown): Site {
  return (typeof stack === 'string' && exec(programFrame, stack)?.[1]) || ''
}

export function currentSite(): Site {
  return siteIn(new NativeError().stack)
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
