// The life of the program: starts it, hands it what has settled, and decides when and how it has ended.

import type { Wake } from '../wire/protocol.ts'
import { showBare } from './format.ts'
import { flush, noteReplayed, receivePrefetched, requestPrefetch, takePrefetched } from './host.ts'
import { atPause, beforeWake } from './lasting/index.ts'
import { NativeError, quote, slice, toText } from './primordials.ts'
import { firstUnhandled, subscribe } from './promises.ts'
import { calls, takeRequests, timers } from './requests.ts'
import { type Encoded, encodeReturned } from './returned.ts'
import { siteOfThrown } from './site.ts'
import { ToolCallError } from './tools.ts'

const maxMessageChars = 100_000

let returned: { value: unknown } | undefined
let failure: { reason: unknown } | undefined
let wakes: Wake[] = []
let taken = 0
let wake: Wake = []
let delivered = 0

export function fail(reason: unknown): void {
  failure ??= { reason }
}

export function start(program: () => unknown): void {
  const succeed = (value: unknown): void => {
    returned = { value }
  }
  subscribe(program(), succeed, fail)
}

export function wakeWith(given: Wake[]): string | undefined {
  setWakes(given)
  takeWake()
  return step()
}

function setWakes(given: Wake[]): void {
  wakes = given
  taken = 0
  // Only recorded wakes come several at a time.
  if (given.length > 1) requestPrefetch()
}

function takeWake(): void {
  beforeWake()
  wake = wakes[taken++] as Wake
  delivered = 0
}

/** Gives the `idle` message, or nothing if microtasks must run first. */
export function step(): string | undefined {
  if (!failure && delivered < wake.length) {
    deliver()
    return undefined
  }
  const ending = currentEnding()
  if (ending === undefined) return undefined
  if (taken === wakes.length) setWakes(takePrefetched())
  if (ending === '' && taken < wakes.length) {
    noteReplayed(takeRequests())
    takeWake()
    deliver()
    return undefined
  }
  atPause(ending !== '')
  flush()
  receivePrefetched()
  return `["idle",${takeRequests()}${ending === '' ? '' : `,${ending}`}]`
}

/** Delivers a run of calls, or one timer: as in any event loop, microtasks run before and after each timer. */
function deliver(): void {
  for (const first = delivered; delivered < wake.length; delivered++) {
    const member = wake[delivered] as Wake[number]
    const n = member[0]
    if (member[1] !== 'timer') {
      calls.get(n)?.(member)
      calls.delete(n)
    } else {
      if (delivered > first) return
      const fire = timers.get(n)
      timers.delete(n)
      delivered++
      fire?.()
      return
    }
  }
}

/** An Ending as JSON, no text if the program goes on, or undefined if that depends on microtasks. */
function currentEnding(): string | undefined {
  if (failure) return exceptionEnding(failure.reason, '')
  if (calls.size > 0) return ''
  let value: Encoded | undefined
  try {
    value = returned && encodeReturned(returned.value, fail)
  } catch (error) {
    return exceptionEnding(error, '')
  }
  if (value === 'subscribed') return undefined
  if (value === 'waiting') value = undefined
  if (calls.size > 0 || (!value && timers.size > 0)) return ''
  const floating = firstUnhandled()
  if (floating) return exceptionEnding(floating.reason, ' (nothing awaited or caught this rejection)')
  if (!value) return '["stuck"]'
  return value.text === undefined ? '["value"]' : `["value",${value.text}]`
}

function exceptionEnding(reason: unknown, note: string): string {
  try {
    return `["exception",${quote(describe(reason) + note)},"${siteOfThrown(reason)}"]`
  } catch {
    return '["exception","The program threw a value that cannot be printed.",""]'
  }
}

function describe(reason: unknown): string {
  if (reason instanceof ToolCallError) return describe(`ToolCallError from ${reason.toolName}: ${reason.message}`)
  const text = reason instanceof NativeError && reason.name === 'Error' ? toText(reason.message) : showBare(reason)
  return text.length > maxMessageChars ? `${slice(text, 0, maxMessageChars)}...` : text || 'Error'
}
