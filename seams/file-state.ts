import type { Session } from './session.ts'

/** What a run of shell calls did to folders. */
export interface FolderChanges {
  call: number
  created: string[]
  /** Those that it removed or gave another mode, as they were. */
  before: { path: string; mode: number }[]
}

declare module './events.ts' {
  interface SessionEvents {
    'file/folders': FolderChanges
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
  }
}
