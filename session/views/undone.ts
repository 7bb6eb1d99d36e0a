import type { SessionEvent } from '../../seams/events.ts'
import { standingUndos } from '../redo.ts'

/** The events, without those of the turns and programs that are undone and not redone. */
export function withoutUndone(events: SessionEvent[]): SessionEvent[] {
  const undos = standingUndos(events)
  return events.filter(({ seq }) => !undos.some(({ data }) => seq >= data.from && seq <= data.to))
}
