// The calls and timers that the program has asked for and that have not settled.
import type { Settled, Site } from '../wire/protocol.ts'
import { checkSize } from './encode.ts'
import { exceed } from './host.ts'
import { SafeMap } from './primordials.ts'

export const calls = new SafeMap<number, (result: Settled) => void>()
export const timers = new SafeMap<number, () => void>()

let unsent = ''
let count = 0
let callsLeft = 0
let charsInFlight = 0

export function setMaxCalls(max: number): void {
  callsLeft = max
}

export function nextNumber(): number {
  return count
}

function queue(request: string): void {
  unsent += unsent === '' ? request : `,${request}`
}

/** The new requests since the last time, as a JSON array. */
export function takeRequests(): string {
  const requests = `[${unsent}]`
  unsent = ''
  return requests
}

export function requestCall(tool: number, site: Site, args: string, settle: (result: Settled) => void): void {
  if (--callsLeft < 0) exceed('maxCalls')
  // The host holds the arguments of all the calls in flight at once.
  const chars = args.length
  charsInFlight += chars
  checkSize(charsInFlight)
  queue(`["call",${count},${tool},"${site}",${args}]`)
  calls.set(count++, (result) => {
    charsInFlight -= chars
    settle(result)
  })
}

export function requestTimer(delayMs: number, fire: () => void): number {
  queue(`["timer",${count},${delayMs}]`)
  timers.set(count, fire)
  return count++
}

export function clearTimer(n: number): void {
  if (timers.delete(n)) queue(`["clear",${n}]`)
}
