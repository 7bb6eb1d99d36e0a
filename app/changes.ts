import type { FileChange, SessionEvent } from '../seams/events.ts'
import { type CallRecord, CallTree, walk } from '../seams/records.ts'
import type { Sessions } from '../seams/session.ts'

export interface Effects {
  /** In the order in which they were made. */
  changes: FileChange[]
  /** Every call, those of subagents included. */
  calls: CallRecord[]
  /** Why some changes by the shell are not among `changes`. */
  gaps: string[]
}

/** What some events did, with what their subagents did meanwhile. */
export function effectsOf(events: SessionEvent[], sessions: Sessions, tree = new CallTree(events)): Effects {
  const timed: { time: number; change: FileChange }[] = []
  const [calls, gaps] = [[] as CallRecord[], new Set<string>()]

  function gather(some: SessionEvent[], { roots, byId }: CallTree): void {
    const open = new Set<number>()
    for (const { seq, time, type, data } of some) {
      if (type === 'file/change' && !neverMade(byId.get(data.call))) timed.push({ time, change: data })
      if (type !== 'file/snapshot') continue
      if (data.problem) gaps.add(`What the shell changed was not recorded: ${data.problem}`)
      if (data.closes) open.delete(data.closes)
      else if (!data.problem) open.add(seq)
    }
    if (open.size > 0)
      gaps.add(
        'What the shell changed just before dsh was interrupted is not recorded yet. Resume the session first to record it.',
      )
    for (const record of walk(roots)) {
      calls.push(record)
      if (record.session === undefined) continue
      const child = childEvents(sessions, record)
      gather(child, new CallTree(child))
    }
  }

  gather(events, tree)
  return { changes: timed.sort((a, b) => a.time - b.time).map(({ change }) => change), calls, gaps: [...gaps] }
}

/** A file tool logs its change first, and may then fail to make it. */
function neverMade(record: CallRecord | undefined): boolean {
  return (
    record?.start?.data.effects === 'files' &&
    record.result?.data.status === 'error' &&
    record.result.data.error?.code !== 'hook-failed'
  )
}

/** What a subagent logged while this call lasted. */
function childEvents(sessions: Sessions, { session = '', sessionFrom = 0, result }: CallRecord): SessionEvent[] {
  if (!sessions.list().some(({ header }) => header.id === session)) return []
  const { events } = sessions.read(session, { unmask: true })
  return events.filter(({ seq, time }) => seq > sessionFrom && time <= (result?.time ?? Infinity))
}
