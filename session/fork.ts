import { allOf } from '../base/events.ts'
import { DshError } from '../kernel/index.ts'
import type { Sessions } from '../seams/session.ts'

/** Copies a session up to the end of a turn, by default its last finished one. Gives the new id. */
export function fork(sessions: Sessions, id: string, turn?: number): string {
  const { events } = sessions.read(id)
  const ends = allOf(events, 'turn/end')
  const end = turn === undefined ? ends.at(-1) : ends.find(({ data }) => data.turn === turn)
  // A session of programs alone has no turns, and branches after its last finished program.
  const roots = new Set(
    allOf(events, 'tool/call').flatMap(({ seq, data }) => (data.parent === undefined && !data.modelCallId ? seq : [])),
  )
  const program =
    turn === undefined ? allOf(events, 'tool/result').findLast(({ data }) => roots.has(data.call)) : undefined
  let seq = Math.max(end?.seq ?? 0, program?.seq ?? 0)
  if (seq === 0) {
    const known = ends.length > 0 ? `Its finished turns are 1 to ${ends.at(-1)?.data.turn}.` : 'Resume it first.'
    throw new DshError('usage', `Session ${id} has no finished turn${turn === undefined ? '' : ` ${turn}`}. ${known}`)
  }
  // An undo or a compaction since then belongs to the state at the end of that turn.
  while (events[seq] && !['turn/start', 'tool/call'].includes(events[seq]?.type ?? '')) seq++
  const session = sessions.fork(id, seq)
  session.close()
  return session.header.id
}
