import { CallTree, neverMade, walk } from '../base/call-tree.ts'
import { allOf } from '../base/events.ts'
import { codeOf } from '../kernel/index.ts'
import type { FileChange, SessionEvent } from '../seams/events.ts'
import type { CallRecord } from '../seams/records.ts'
import type { Sessions } from '../seams/session.ts'

export interface MadeToFile {
  kind: 'file'
  change: Pick<FileChange, 'path' | 'before' | 'after' | 'late'>
  /** The subagent's session whose blobs its states refer to. */
  owner?: string
  /** A file tool made it, and no command. */
  byTool?: boolean
  uncertain?: string
}

/** One change to a file or folder. For a folder, `before` is its mode, or null if it did not exist. */
export type Made =
  | MadeToFile
  | { kind: 'folder'; path: string; before: number | null; uncertain?: string }
  | { kind: 'move'; from: string; to: string; uncertain?: string }

export interface Effects {
  /** In the order in which they were made. */
  changes: FileChange[]
  /** The same together with moves and changes to folders. */
  made: Made[]
  /** Every call, those of subagents included. */
  calls: CallRecord[]
  /** Why some changes are not among `changes`. */
  gaps: string[]
  /** The files that the agent read. */
  read: string[]
  /** Ignored and large files that a snapshot lists as left out. Their removal may have no event of its own. */
  unwatched: string[]
}

/** What some events did, with what their subagents did meanwhile. Keys in those stay masked unless `unmask` is set. */
export function collectEffects(
  events: SessionEvent[],
  sessions: Sessions,
  tree = new CallTree(events),
  { unmask = false } = {},
): Effects {
  const found = new Map<SessionEvent, Made[]>()
  const calls: CallRecord[] = []
  const gaps = new Set<string>()
  const children = new Map<string, SessionEvent[]>()

  function gather(some: SessionEvent[], { roots, byId }: CallTree, owner?: string): void {
    for (const event of some) {
      if (event.type.startsWith('file/') && !found.has(event)) found.set(event, madeBy(event, byId, owner))
    }
    for (const gap of shellGaps(some)) gaps.add(gap)
    for (const record of walk(roots)) {
      calls.push(record)
      const { session } = record
      if (session === undefined) continue
      const all = children.get(session) ?? readIfThere(sessions, session, unmask)
      if (!all) gaps.add(`What subagent ${session} changed is not known: its session was deleted.`)
      children.set(session, all ?? [])
      const during = eventsFor(record, all ?? [])
      gather(during, new CallTree(during), session)
    }
  }

  gather(events, tree)
  const ordered = [...found.keys()]
  // Within one log the order is certain, whatever the clock did.
  if (children.size > 0) ordered.sort((a, b) => a.time - b.time)
  const made = ordered.flatMap((event) => found.get(event) ?? [])
  return {
    changes: allOf(ordered, 'file/change').flatMap((event) => (found.get(event)?.length ? event.data : [])),
    made,
    calls,
    gaps: [...gaps],
    read: allOf(ordered, 'file/read').map(({ data }) => data.path),
    unwatched: [...new Set(allOf(ordered, 'file/snapshot').flatMap(({ data }) => data.before?.left ?? []))],
  }
}

/** A child's events for one call of its parent. A change belongs to the call that made it, however late it is logged. */
function eventsFor({ sessionFrom = 0, result }: CallRecord, all: SessionEvent[]): SessionEvent[] {
  const end = result?.time ?? Infinity
  const isDuring = (event: SessionEvent | undefined): boolean =>
    event !== undefined && event.seq > sessionFrom && event.time <= end
  return all.filter((event) => isDuring(event) || ('call' in event.data && isDuring(all[event.data.call - 1])))
}

function madeBy({ type, data }: SessionEvent, calls: Map<number, CallRecord>, owner?: string): Made[] {
  if (type === 'file/move') return [{ kind: 'move', from: data.from, to: data.to, uncertain: data.uncertain }]
  if (type !== 'file/folders' && type !== 'file/change') return []
  const { uncertain } = data
  const folder = (path: string, before: number | null): Made => ({ kind: 'folder', path, before, uncertain })
  if (type === 'file/folders')
    return [
      ...data.before.map(({ path, mode }) => folder(path, mode)),
      ...data.created.map((path) => folder(path, null)),
    ]
  const call = calls.get(data.call)
  if (neverMade(call)) return []
  const byTool = call?.start?.data.effects === 'files'
  const folders = (data.folders ?? []).map((path) => folder(path, null))
  return [...folders, { kind: 'file', change: data, owner, byTool, uncertain }]
}

export const interruptedGap = 'What the shell changed just before dsh was interrupted is not recorded.'

function shellGaps(events: SessionEvent[]): string[] {
  const [open, gaps] = [new Set<number>(), [] as string[]]
  for (const { seq, type, data } of events) {
    if (type !== 'file/snapshot') continue
    if (data.problem) gaps.push(`What the shell changed was not recorded: ${data.problem}`)
    if (data.closes) open.delete(data.closes)
    else if (!data.problem) open.add(seq)
  }
  if (open.size > 0) gaps.push(interruptedGap)
  return gaps
}

export function readIfThere(sessions: Sessions, id: string, unmask: boolean): SessionEvent[] | undefined {
  try {
    return sessions.read(id, { unmask }).events
  } catch (error) {
    if (codeOf(error) === 'session-unknown') return undefined
    throw error
  }
}
