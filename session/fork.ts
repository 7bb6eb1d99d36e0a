import { isDeepStrictEqual } from 'node:util'
import { allOf, lastOf } from '../base/events.ts'
import { waitingMessages } from '../base/waiting-messages.ts'
import { DshError } from '../kernel/index.ts'
import type { SessionEvent } from '../seams/events.ts'
import type { Session, SessionLog, Sessions } from '../seams/session.ts'
import { lastMode, lastModel } from './settings.ts'

/** Copies a session up to the end of a turn, by default its last finished one. Gives the new id. */
export function forkSession(sessions: Sessions, id: string, turn?: number): string {
  const { header, events } = sessions.read(id)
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
  try {
    carrySettings(session, { header, events })
    // Messages that were waiting belong to the original, which answers them.
    const ids = waitingMessages(session.history).map((message) => message.seq)
    if (ids.length > 0) session.append('inbox/withdrawn', { ids })
  } finally {
    session.close()
  }
  return session.header.id
}

/** A fork goes on with the mode and the model that the original has now, even if it branches at an earlier turn. */
function carrySettings(fork: Session, { header, events }: SessionLog): void {
  const mode = lastMode(header, events)
  if (mode && !isDeepStrictEqual(mode, lastMode(fork.header, fork.history))) fork.append('session/mode', mode)
  const model = modelIn(events)
  if (model !== undefined && model !== modelIn(fork.history)) fork.append('session/model', { model })
  if (isPlanning(events) && !isPlanning(fork.history)) fork.append('plan/mode', { on: true })
}

function modelIn(events: readonly SessionEvent[]): string | undefined {
  return lastModel(lastOf(events, 'session/model'), lastOf(events, 'request/settings'))?.model
}

function isPlanning(events: readonly SessionEvent[]): boolean {
  return lastOf(events, 'plan/mode')?.data.on ?? false
}
