import type { DshError } from '../kernel/index.ts'

/** The open connection to a remote workspace, which its file system and its commands share. */
export interface Remote {
  /** Real paths on the remote. */
  readonly places: { root: string; home: string; scratch: string }
  /** Runs one file operation on the remote, and gives its output. `effect` names what is in doubt if no answer comes. */
  request(operation: string, args: string[], options?: { input?: Uint8Array; effect?: string }): Promise<Buffer>
  /** The error for a connection that was lost, perhaps while `effect` was under way. */
  lostError(effect?: string): DshError
}

export interface Ssh extends Remote {}

declare module '../kernel/types.ts' {
  interface Services {
    ssh: Ssh
    e2b: Remote
  }
}
