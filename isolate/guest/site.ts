// Finds where in the program a call was made or a value was thrown.
import { programFile, type Site } from '../wire/protocol.ts'
import { exec, lock, NativeError, SafeMap } from './primordials.ts'

const programFrame = new RegExp(`^ +at .*?${programFile}:(\\d+:\\d+)`, 'm')
const maxOrigins = 1000
const origins = new SafeMap<unknown, Site>()
let notedLine = 0
let notedArgs: unknown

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

/** Wraps the argument of a call that is written `tools.name(…)`, and so runs just before the callee. */
export function noteCall<Args>(line: number, args: Args): Args {
  notedLine = line
  notedArgs = args
  return args
}

/** Uses the line that `noteCall` noted, if there is one, because reading the stack doubles the cost of a call. */
export function siteOfCall(args: unknown): Site {
  const line = notedArgs === args ? notedLine : 0
  noteCall(0, undefined)
  return line ? `${line}:0` : currentSite()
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
