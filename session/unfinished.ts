import { openTurn } from '../base/events.ts'
import { waitingMessages } from '../base/waiting-messages.ts'
import type { SessionEvent } from '../seams/events.ts'

/**
 * What a resume would have to do. A `cut-off` turn or program has no end in the log, because dsh was killed, could not
 * write, or suspended it. A `stopped` turn ended without an answer: it was cancelled, ran out of budget or met an error.
 */
export type Unfinished = 'cut-off-turn' | 'cut-off-program' | 'stopped-turn' | 'waiting-messages'

/** The one definition of "unfinished", for a session in which nothing is running. */
export function findUnfinished(events: readonly SessionEvent[]): Unfinished | undefined {
  if (openTurn(events)) return 'cut-off-turn'
  if (openCalls(events).length > 0) return 'cut-off-program'
  const end = events.findLast((event) => event.type === 'turn/end')?.data
  if (end && end.reason !== 'done' && end.reason !== 'rejected' && end.code !== 'discarded') return 'stopped-turn'
  return waitingMessages(events).length > 0 ? 'waiting-messages' : undefined
}

export function isCutOff(unfinished: Unfinished | undefined): boolean {
  return unfinished === 'cut-off-turn' || unfinished === 'cut-off-program'
}

/** The ids of the top-level calls that have no result. */
export function openCalls(events: readonly SessionEvent[]): number[] {
  const open = new Set<number>()
  for (const { seq, type, data } of events) {
    if (type === 'tool/call' && data.parent === undefined) open.add(seq)
    else if (type === 'tool/result') open.delete(data.call)
  }
  return [...open]
}
