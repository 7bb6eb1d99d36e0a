import type { EventType, SessionEvent } from '../seams/events.ts'
import type { Session } from '../seams/session.ts'

export function lastOf<Type extends EventType>(
  events: readonly SessionEvent[],
  type: Type,
): SessionEvent<Type> | undefined {
  return events.findLast((event) => event.type === type) as SessionEvent<Type> | undefined
}

export function allOf<Type extends EventType>(events: readonly SessionEvent[], type: Type): SessionEvent<Type>[] {
  return events.filter((event) => event.type === type) as SessionEvent<Type>[]
}

/** The start of the last turn, if it has not ended. */
export function openTurn(events: readonly SessionEvent[]): SessionEvent<'turn/start'> | undefined {
  const start = lastOf(events, 'turn/start')
  return start && start.seq > (lastOf(events, 'turn/end')?.seq ?? 0) ? start : undefined
}

export function thisTurn(events: readonly SessionEvent[]): readonly SessionEvent[] {
  return events.slice(events.findLastIndex(({ type }) => type === 'turn/start') + 1)
}

/** Whether an event belongs to the conversation, as opposed to the detail of calls and streams. */
export function isHistory({ type }: SessionEvent): boolean {
  return (
    type === 'tool/message' ||
    !/^(tool|program|store|file|approval|shell)\/|^(assistant\/chunk|request\/aside)$/.test(type)
  )
}

/** Logs the end of the last step, unless it has one. */
export function endStep(session: Session): void {
  const last = session.history.findLast(({ type }) => type === 'step/start' || type === 'step/end')
  if (last?.type === 'step/start') session.append('step/end', last.data)
}

/** The last thing that the user was told in these events: a model's text, or a program's answer. */
export function lastAnswer(events: readonly SessionEvent[]): string {
  for (const { type, data } of events.toReversed()) {
    if (type === 'assistant/message') return data.text
    if (type === 'tool/message' && data.answer) return data.answer.text
  }
  return ''
}
