// The guest's side of the conversation with the host.
import type { GuestLimit, Library, Port, Wake } from '../wire/protocol.ts'
import { realNow, takeReadings } from './clock.ts'
import { parse } from './primordials.ts'
import { currentSite } from './site.ts'

// biome-ignore lint/security/noGlobalEval: it runs our own bundles, inside the isolate
const evaluate = eval
const maxRelivedChars = 16_384
const maxRelivedMs = 50
let port: Port
let relived = ''
let relivedSinceMs = 0
let askedAhead = false
let ahead = ''

export function setPort(value: Port): void {
  port = value
}

/** Keeps the requests of a pause at which the guest need not wait, to send them with those of the next ones. */
export function noteRelived(requests: string): void {
  relived += relived === '' ? requests : `,${requests}`
  if (relived.length > maxRelivedChars || realNow() - relivedSinceMs > maxRelivedMs) flush()
}

/** The host must have each pause and each reading of the clock before anything that may depend on it. */
export function flush(): void {
  if (relived !== '') {
    port('tell', `["relived",[${relived}]]`)
    relived = ''
    relivedSinceMs = realNow()
  }
  const readings = takeReadings()
  if (readings !== '') port('tell', `["clock",[${readings}]]`)
}

export function tell(message: string): void {
  flush()
  port('tell', message)
}

/** Asks for more recorded wakes, so that they are there when the guest has used up those that it has. */
export function askAhead(): void {
  tell('["ahead"]')
  askedAhead = true
}

export function takeAhead(): Wake[] {
  receiveAhead()
  const wakes = ahead === '' ? [] : parse(ahead)
  ahead = ''
  return wakes
}

/** Answers come in order, so this one must be out of the way before the guest waits for another. */
export function receiveAhead(): void {
  if (askedAhead) ahead = port('take', '')
  askedAhead = false
}

export function ask<Answer>(message: string): Answer {
  flush()
  receiveAhead()
  return parse(port('ask', message))
}

/** The host kills the runner instead of answering, so the program cannot catch a limit. */
export function exceed(limit: GuestLimit): never {
  return ask<never>(`["limit","${limit}","${currentSite()}"]`)
}

export function loadLibrary<Exports>(name: Library): Exports {
  return evaluate(port('library', name))
}
