import type { Mode } from './agent.ts'
import type { EventType, SessionEvent, SessionEvents } from './events.ts'
import type { Blobs } from './file-state.ts'

export interface SessionHeader {
  version: 1
  id: string
  createdAt: number
  cwd: string
  /** Where its files and commands are, if not in `cwd`. */
  remote?: string
  /** The id of its E2B sandbox, which its subagents and forks share. */
  remoteId?: string
  /** The folders that `--add-dir` opened when it began. */
  addDirs?: string[]
  preset: string
  /** The mode that it began in. Later ones are in `session/mode` events. */
  mode?: Mode
  /** For a subagent: the call that started it. */
  parent?: { session: string; call: number }
  /** The events up to `seq` are a copy of that session's. */
  forkedFrom?: { session: string; seq: number }
  dryRun?: boolean
}

export interface SessionLog {
  header: SessionHeader
  events: SessionEvent[]
}

/** A session that this process is writing. Nothing is on disk until its first event. */
export interface Session {
  /** It can be completed until the first event, with which it is written. */
  readonly header: SessionHeader
  /** The events of the conversation. Only these are kept in memory. */
  readonly history: readonly SessionEvent[]
  readonly blobs: Blobs
  /** The number of its newest event, or 0 if it has none. */
  readonly lastSeq: number
  /** Throws once a write has failed, so that nothing goes on unlogged. `valueJson` is `data.value` as text. */
  append<Type extends EventType>(type: Type, data: SessionEvents[Type], valueJson?: string): SessionEvent<Type>
  /** Hands the events to the system, at least up to `seq`: they now survive the death of this process. */
  flush(seq?: number): void
  /** Waits for the disk: they now survive a power cut. */
  sync(): void
  /** The same without blocking, so that callers at about the same time share one wait. */
  syncTogether?(): Promise<void>
  /** Every event from `fromSeq` on. */
  read(fromSeq?: number): SessionEvent[]
  close(): void
}

export interface SessionEntry {
  header: SessionHeader
  updatedAt: number
  /** Whether some process is writing it. */
  live: boolean
}

export interface Sessions {
  create(extra?: Partial<Pick<SessionHeader, 'id' | 'parent'>>): Session
  /** Takes the session for writing. Throws if it has another writer, or works on another machine than this harness. */
  open(id: string): Session
  /** A new session that begins with the events of another, up to `seq`. */
  fork(id: string, seq: number, extra?: Pick<SessionHeader, 'parent'>): Session
  /** Keys stay masked unless `unmask` is set. */
  read(id: string, options?: { unmask?: boolean }): SessionLog
  /** The newest event of a type, without the cost of decoding the whole log. Keys stay masked. */
  last<Type extends EventType>(id: string, type: Type): SessionEvent<Type> | undefined
  header(id: string): SessionHeader
  /** For reading what another session has kept. */
  blobs(id: string): Pick<Blobs, 'get'>
  /** Newest first. */
  list(): SessionEntry[]
  /** The id that a prefix stands for; without one, this workspace's newest session. */
  resolve(prefix?: string, options?: { conversation?: boolean }): string
  remove(id: string): void
  /** Takes a name for this process alone, as a writer takes a session. Throws if it is taken. Gives what releases it. */
  hold?(name: string): () => void
  /** From here on every `append` throws this message, so that work which is stopped afterwards has no end in its log. */
  suspend?(message: string): void
}

declare module '../kernel/types.ts' {
  interface Services {
    sessions: Sessions
  }
  interface Events {
    'session/event'(event: SessionEvent, session: Session): void
  }
}
