import { CallTree, neverMade, walk } from '../base/call-tree.ts'
import { codeOf } from '../kernel/index.ts'
import type { FileChange, SessionEvent } from '../seams/events.ts'
import type { FolderChanges } from '../seams/file-state.ts'
import type { CallRecord } from '../seams/records.ts'
import type { Sessions } from '../seams/session.ts'

export interface Effects {
  /** In the order in which they were made. */
  changes: FileChange[]
  /** The same for folders, whether a file tool or the shell changed them. */
  folders: FolderChanges[]
  /** Every call, those of subagents included. */
  calls: CallRecord[]
  /** Why some changes are not among `changes`. */
  gaps: string[]
}

/** What some events did, with what their subagents did meanwhile. Keys in those stay masked unless `unmask` is set. */
export function collectEffects(
  events: SessionEvent[],
  sessions: Sessions,
  tree = new CallTree(events),
  { unmask = false } = {},
): Effects {
  const made: SessionEvent<'file/change' | 'file/folders'>[] = []
  const [calls, gaps] = [[] as CallRecord[], new Set<string>()]
  const children = new Map<string, SessionEvent[]>()

  function gather(some: SessionEvent[], { roots, byId }: CallTree): void {
    for (const event of some) {
      if (event.type === 'file/folders' || (event.type === 'file/change' && !neverMade(byId.get(event.data.call))))
        made.push(event)
    }
    for (const gap of shellGaps(some)) gaps.add(gap)
    for (const record of walk(roots)) {
      calls.push(record)
      const { session, sessionFrom = 0, result } = record
      if (session === undefined) continue
      const all = children.get(session) ?? readIfThere(sessions, session, unmask)
      if (!all) gaps.add(`What subagent ${session} changed is not known: its session was deleted.`)
      children.set(session, all ?? [])
      const during = all?.filter(({ seq, time }) => seq > sessionFrom && time <= (result?.time ?? Infinity)) ?? []
      gather(during, new CallTree(during))
    }
  }

  gather(events, tree)
  // Within one log the order is certain, whatever the clock did.
  if (children.size > 0) made.sort((a, b) => a.time - b.time)
  const changes = made.flatMap(({ type, data }) => (type === 'file/change' ? data : []))
  const folders = made.flatMap(({ type, data }) => {
    if (type === 'file/folders') return data
    return data.folders ? { call: data.call, created: data.folders, before: [] } : []
  })
  return { changes, folders, calls, gaps: [...gaps] }
}

function shellGaps(events: SessionEvent[]): string[] {
  const [open, gaps] = [new Set<number>(), [] as string[]]
  for (const { seq, type, data } of events) {
    if (type !== 'file/snapshot') continue
    if (data.problem) gaps.push(`What the shell changed was not recorded: ${data.problem}`)
    if (data.closes) open.delete(data.closes)
    else if (!data.problem) open.add(seq)
  }
  if (open.size > 0) gaps.push('What the shell changed just before dsh was interrupted is not recorded.')
  return gaps
}

function readIfThere(sessions: Sessions, id: string, unmask: boolean): SessionEvent[] | undefined {
  try {
    return sessions.read(id, { unmask }).events
  } catch (error) {
    if (codeOf(error) === 'session-unknown') return undefined
    throw error
  }
}
