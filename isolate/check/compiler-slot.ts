// Only the thread that started a process can reap it. A thread that is terminated while it has a child leaves a
// zombie for as long as the host lives. So the host and the checker's thread agree on whether there is a child, and
// they do it in shared memory, because a thread that is loading or blocked on its child cannot answer a message.

const EMPTY = 0
const STARTING = -1
const CLOSED = -2

/** Holds the id of TypeScript's process, or one of the three states above. Each thread wraps the same memory. */
export class CompilerSlot {
  readonly memory: Int32Array

  constructor(memory: Int32Array = new Int32Array(new SharedArrayBuffer(4))) {
    this.memory = memory
  }

  /** The thread calls this before it starts the process. False means that it must not start one. */
  reserve(): boolean {
    return Atomics.compareExchange(this.memory, 0, EMPTY, STARTING) === EMPTY
  }

  /** False means that the slot was closed while the process started, so the thread must kill it. */
  fill(pid: number): boolean {
    return Atomics.compareExchange(this.memory, 0, STARTING, pid) === STARTING
  }

  /** The thread calls this once the process has been reaped, since its id may then be given to another. */
  forget(): void {
    Atomics.store(this.memory, 0, CLOSED)
  }

  /** Kills the process, and lets no other start. Returns whether the thread has a child to reap. */
  close(): boolean {
    const held = Atomics.exchange(this.memory, 0, CLOSED)
    try {
      return held === STARTING || (held > 0 && process.kill(held, 'SIGKILL'))
    } catch {
      return false
    }
  }
}
