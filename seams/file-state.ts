import type { Session } from './session.ts'

/** What a run of shell calls did to folders. */
export interface FolderChanges {
  call: number
  created: string[]
  /** Those that it removed or gave another mode, as they were. */
  before: { path: string; mode: number }[]
  /** As in `file/change`. */
  uncertain?: string
}

/**
 * A file or a whole folder got another name. This is how content that is not kept can still be put back. A kept file
 * needs no such event: its removal and its creation say the same.
 *
 * Events count in their order. So a command's moves come before its `file/change` events, which tell what differs once
 * the moves are made. If the move replaced something at `to`, a `file/change` that removes it comes before the move.
 */
export interface FileMove {
  call: number
  from: string
  to: string
  /** As in `file/change`. */
  uncertain?: string
}

export type ByteSource = Uint8Array | Iterable<Uint8Array> | AsyncIterable<Uint8Array>

/** The contents of files that one session keeps. They go with it into a fork, and are deleted with it. */
export interface Blobs {
  /** Stores bytes as they come, once for each content. They survive a power cut after the session's next `sync`. */
  put(source: ByteSource): Promise<{ blob: string; size: number }>
  /** Throws, at the latest after the last piece, if the content is missing or damaged. */
  get(blob: string): AsyncIterable<Buffer>
}

declare module './events.ts' {
  interface SessionEvents {
    'file/folders': FolderChanges
    'file/move': FileMove
  }
  interface FileChange {
    /** It was found after a crash, and the file was touched after that crash: it may be somebody else's work. */
    late?: boolean
  }
}

declare module '../kernel/types.ts' {
  interface Events {
    /** Logs what the shell had changed in this session when a crash cut it off. */
    'snapshots/recover'(session: Session): Promise<void>
    /** Whether the shell's changes can be recorded. With no answer, nothing records them. */
    'snapshots/check'(): Promise<{ problem?: string }>
  }
}
