// Lines from older releases have no checksum. They are checked for what no writer could have written.
import type { SessionEvent } from '../../seams/events.ts'

/** If one of these went unrecognised, a resume could repeat an effect or an undo could miss one. */
const vitalTypes = [
  'tool/call',
  'tool/start',
  'tool/result',
  'tool/session',
  'tool/message',
  'program/start',
  'program/wake',
  'program/clock',
  'program/end',
  'file/change',
  'store/get',
  'store/set',
  'turn/start',
  'turn/end',
  'step/start',
  'step/end',
  'user/message',
  'assistant/message',
]

/** The first event of a whole log that cannot be right, and why. Only those numbered in `unsummed` are suspected. */
export function findImplausible(
  events: readonly SessionEvent[],
  unsummed: readonly number[],
): { seq: number; why: string } | undefined {
  const programs = new Set(events.flatMap(({ type, data }) => (type === 'program/start' ? data.call : [])))
  const soundTypes = new Set(vitalTypes)
  for (const seq of unsummed) {
    const event = events[seq - 1] as SessionEvent
    const meant = soundTypes.has(event.type) ? undefined : vitalTypes.find((type) => differsByOne(type, event.type))
    if (meant) return { seq, why: `its type is one letter away from ${meant}` }
    soundTypes.add(event.type)
    const why = whyOutOfSequence(event, events, programs)
    if (why) return { seq, why }
  }
  return undefined
}

function differsByOne(a: string, b: string): boolean {
  return a.length === b.length && a.split('').filter((letter, index) => letter !== b[index]).length === 1
}

function whyOutOfSequence(
  { seq, type, data }: SessionEvent,
  events: readonly SessionEvent[],
  programs: ReadonlySet<number>,
): string | undefined {
  if (type === 'tool/start' || type === 'tool/result' || type === 'program/start') {
    const isCall = data.call < seq && events[data.call - 1]?.type === 'tool/call'
    return isCall ? undefined : 'it belongs to a call that was never made'
  }
  const isOrphan =
    (type === 'program/wake' && !programs.has(data.call)) ||
    (type === 'tool/call' && data.n !== undefined && !programs.has(data.parent ?? 0))
  return isOrphan ? 'it belongs to a program that never started' : undefined
}
