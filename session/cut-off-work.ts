import type { Harness } from '../seams/harness.ts'
import type { Session } from '../seams/session.ts'
import { closeCutOffWork } from './discard.ts'
import type { Operations } from './operations.ts'
import { rollBackInterrupted } from './revert/commit.ts'
import { findInterrupted } from './revert/journal.ts'
import { findUnfinished, isCutOff, openCalls, type Unfinished } from './unfinished.ts'

/** What a crash or a suspension has left half done in an open session: a turn, a program, an undo or a redo. */
export class CutOffWork {
  /** Calls are not kept in memory, so this remembers whether the log has one without a result. */
  hasOpenCalls: boolean
  hasInterruptedUndo: boolean
  readonly #harness: Harness
  readonly #session: Session
  readonly #operations: Operations
  #discarding: Promise<string | undefined> | undefined

  constructor(harness: Harness, session: Session, operations: Operations) {
    this.#harness = harness
    this.#session = session
    this.#operations = operations
    const events = session.read()
    this.hasOpenCalls = openCalls(events).length > 0
    this.hasInterruptedUndo = findInterrupted(events) !== undefined
  }

  /** For a session in which nothing is running. */
  unfinished(): Unfinished | undefined {
    const found = findUnfinished(this.#session.history)
    return this.hasOpenCalls && found !== 'cut-off-turn' ? 'cut-off-program' : found
  }

  /** Whether new work must first wait for `discard`. */
  isInTheWay(isBusy: boolean): boolean {
    return this.#discarding !== undefined || this.hasInterruptedUndo || (!isBusy && isCutOff(this.unfinished()))
  }

  /** Gives the work up, and says what it had done. Messages that arrive together wait for the same discard. */
  discard(): Promise<string | undefined> {
    this.#discarding ??= this.#operations.run({}, async () => {
      try {
        await this.rollBackUndo()
        await this.#harness.ctx.parallel('snapshots/recover', this.#session)
        const effects = closeCutOffWork(this.#session)
        this.hasOpenCalls = false
        return effects
      } finally {
        this.#discarding = undefined
      }
    })
    return this.#discarding
  }

  async rollBackUndo(): Promise<void> {
    if (this.hasInterruptedUndo) await rollBackInterrupted(this.#harness, this.#session)
    this.hasInterruptedUndo = false
  }
}
