import type { FileState } from './events.ts'

/** One thing that an undo or a redo does. Paths are as in `file/change`. */
export type RevertStep =
  /** With `inPlace`, a file that has several names keeps them, and they all get the content. */
  | { kind: 'file'; path: string; before: FileState | null; after: FileState | null; inPlace?: boolean }
  /** `before` and `after` are modes, or null where there is no folder. */
  | { kind: 'folder'; path: string; before: number | null; after: number | null }
  | { kind: 'move'; from: string; to: string }

/** What an undo or a redo did. */
export interface Reverted {
  restored: string[]
  removed: string[]
  /** Sentences on what was left as it is, and why. */
  remaining: string[]
  moved?: { from: string; to: string }[]
  /** The files that had changed since, and that `--force` overwrote or removed. */
  overwritten?: string[]
  /** The changes that may not be the agent's, and that were left for want of `--force`. */
  uncertain?: { path: string; reason: string }[]
  /** The `seq` of the `file/revert` that lists its steps. */
  journal?: number
}

declare module './events.ts' {
  interface SessionEvents {
    /** A step that is planned. The next `file/revert` says that the plan is whole. */
    'file/revert-step': RevertStep
    /** The `steps` events just before this one are about to be carried out. */
    'file/revert': { steps: number }
    /** No more than the first `limit` steps are in effect. It is logged around moves, and as 0 after a rollback. */
    'file/revert-progress': { journal: number; limit: number }
    /** `undo` is the `seq` of the undo that was taken back. */
    redo: Reverted & { undo: number }
  }
}
