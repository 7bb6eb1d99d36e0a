import type { SessionEvent } from '../seams/events.ts'

/** The messages that a log shows as accepted, and that were neither given to the model nor taken back. */
export function waitingMessages(events: readonly SessionEvent[]): SessionEvent<'inbox/added'>[] {
  const waiting = new Map<number, SessionEvent<'inbox/added'>>()
  // A step takes its messages before its hooks run, and logs them after. A crash in between must not lose them.
  let taken: number[] = []
  for (const event of events) {
    if (event.type === 'inbox/added') waiting.set(event.seq, event)
    else if (event.type === 'inbox/withdrawn') for (const id of event.data.ids) waiting.delete(id)
    else if (event.type === 'inbox/taken') taken = event.data.ids
    else if (showsDelivery(event)) for (const id of taken) waiting.delete(id)
  }
  return [...waiting.values()]
}

/** A hook may rewrite, drop or reject what a step has taken, and each of these settles the message. */
function showsDelivery({ type, data }: SessionEvent): boolean {
  if (type === 'user/message') return data.source !== 'notice'
  return type === 'assistant/message' || (type === 'turn/end' && data.reason === 'rejected')
}
