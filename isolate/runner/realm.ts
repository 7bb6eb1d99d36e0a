import type { Entry, Port } from '../wire/protocol.ts'

/** A fresh isolate with the guest code in it, good for one program. */
export interface Realm {
  /** Defines the program without starting it. Throws if the engine cannot parse it. */
  load(source: string): void
  /** Calls the guest, then runs its microtasks until none is left. */
  enter: Entry
  dispose(): void
}

export interface EngineOptions {
  /** The resolved path of the engine's package. */
  modulePath: string
  /** An expression that gives the exports of `guest/main.ts`. */
  guestSource: string
  memoryMb: number
  port: Port
}
