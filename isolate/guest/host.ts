// The guest's side of the conversation with the host.
import type { GuestLimit, Library, Port, Wake } from '../wire/protocol.ts'
import { realNow, takeReadings } from './clock.ts'
import { parse } from './primordials.ts'
import { currentSite } from './site.ts'

// biome-ignore lint/security/noGlobalEval: it runs our own bundles, inside the isolate
const evaluate = eval
const maxReplayedChars = 16_384
const maxReplayedMs = 50
let port: Port
let replayed = ''
let replayedSinceMs = 0
let prefetchRequested = false
let prefetched = ''

export function setPort(value: Port): void {
  port = value
}

/** In a replay the guest often has the next wake already, and does not wait. Its requests are then sent in batches. */
export function noteReplayed(requests: string): void {
  replayed += replayed === '' ? requests : `,${requests}`
  if (replayed.length > maxReplayedChars || realNow() - replayedSinceMs > maxReplayedMs) flush()
}

/** The host must have each pause and each reading of the clock before anything that may depend on it. */
export function flush(): void {
  if (replayed !== '') {
    port('tell', `["replayed",[${replayed}]]`)
    replayed = ''
    replayedSinceMs = realNow()
  }
  const readings = takeReadings()
  if (readings !== '') port('tell', `["clock",[${readings}]]`)
}

export function tell(message: string): void {
  flush()
  port('tell', message)
}

/** Asks for more recorded wakes, so that they are there when the guest has used up those that it has. */
export function requestPrefetch(): void {
  tell('["prefetch"]')
  prefetchRequested = true
}

export function takePrefetched(): Wake[] {
  receivePrefetched()
  const wakes = prefetched === '' ? [] : parse(prefetched)
  prefetched = ''
  return wakes
}

/** Reads the answer to a prefetch request. Answers come in order, so this must happen before any other is awaited. */
export function receivePrefetched(): void {
  if (prefetchRequested) prefetched = port('take', '')
  prefetchRequested = false
}

export function ask<Answer>(message: string): Answer {
  flush()
  receivePrefetched()
  return parse(port('ask', message))
}

/** The host kills the runner instead of answering, so the program cannot catch a limit. */
export function exceed(limit: GuestLimit): never {
  return ask<never>(`["limit","${limit}","${currentSite()}"]`)
}

export function loadLibrary<Exports>(name: Library): Exports {
  return evaluate(port('library', name))
}
