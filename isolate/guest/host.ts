// The guest's side of the conversation with the host.
import type { GuestLimit, Library, Port } from '../protocol.ts'
import { takeReadings } from './clock.ts'
import { parse } from './primordials.ts'
import { currentSite } from './site.ts'

// biome-ignore lint/security/noGlobalEval: it runs our own bundles, inside the isolate
const evaluate = eval
let port: Port

export function setPort(value: Port): void {
  port = value
}

/** The host must have each reading of the clock before anything that may depend on it. */
export function flushClock(): void {
  const readings = takeReadings()
  if (readings !== '') port('tell', `["clock",[${readings}]]`)
}

export function tell(message: string): void {
  flushClock()
  port('tell', message)
}

export function ask<Answer>(message: string): Answer {
  flushClock()
  return parse(port('ask', message))
}

/** The host kills the runner instead of answering, so the program cannot catch a limit. */
export function exceed(limit: GuestLimit): never {
  return ask<never>(`["limit","${limit}","${currentSite()}"]`)
}

export function loadLibrary<Exports>(name: Library): Exports {
  return evaluate(port('library', name))
}
