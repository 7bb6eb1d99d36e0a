import { perSession } from '../../base/sessions.ts'
import type { SessionEvents } from '../../seams/events.ts'
import type { Session } from '../../seams/session.ts'

type Start = SessionEvents['program/start']

export interface Holder {
  /** The call of the last program that declared the variable or took it over. */
  call: number
  /** Whether that program was seen to give it a value that can be carried. */
  set: boolean
}

/** Knows which program holds each variable of a session. It keeps no values: those are in the log. */
export class Notebook {
  readonly #session: Session
  readonly #running = new Set<number>()
  /** Oldest first. Read from the log when first needed. */
  #holders: Map<string, Holder> | undefined
  #lastTurn: Promise<unknown> = Promise.resolve()

  constructor(session: Session) {
    this.#session = session
  }

  get holders(): ReadonlyMap<string, Holder> {
    this.#holders ??= this.#readHolders()
    return this.#holders
  }

  /** The variables that a later program can expect to find, newest first. */
  kept(): string[] {
    return [...this.holders].flatMap(([name, { set }]) => (set ? name : [])).reverse()
  }

  started({ call }: Start): void {
    this.#running.add(call)
  }

  /** A program's variables replace others of their names when it ends. */
  ended(start: Start, unset: string[] | undefined): void {
    this.#running.delete(start.call)
    if (this.#holders) hold(this.#holders, start, unset)
  }

  /**
   * Runs programs that take variables over one at a time, so that none loses a change that another has made.
   * If `signal` aborts, `work` is called at once, and must then end without running the program.
   */
  inTurn<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    const before = this.#lastTurn
    const result = new Promise<void>((resolve) => {
      const proceed = (): void => {
        signal.removeEventListener('abort', proceed)
        resolve()
      }
      signal.addEventListener('abort', proceed)
      if (signal.aborted) proceed()
      void before.then(proceed)
    }).then(work)
    // The results are dropped, or each turn would keep all the earlier ones in memory.
    this.#lastTurn = Promise.allSettled([before, result]).then(() => {})
    return result
  }

  #readHolders(): Map<string, Holder> {
    const { parent, forkedFrom } = this.#session.header
    // A forked subagent has a copy of its parent's log, but not its variables.
    const firstSeq = parent && forkedFrom ? forkedFrom.seq + 1 : 1
    const programs = new Map<number, { start: Start; unset?: string[] }>()
    for (const { type, data } of this.#session.read(firstSeq)) {
      // Of a program that was killed, the log does not say which declarations it reached.
      if (type === 'program/start') programs.set(data.call, { start: data, unset: data.declares })
      const start = type === 'program/end' && programs.get(data.call)?.start
      if (!start) continue
      programs.delete(start.call)
      programs.set(start.call, { start, unset: data.unset })
    }
    const holders = new Map<string, Holder>()
    for (const { start, unset } of programs.values()) if (!this.#running.has(start.call)) hold(holders, start, unset)
    return holders
  }
}

function hold(holders: Map<string, Holder>, { call, takes = [], declares = [] }: Start, unset: string[] = []): void {
  for (const name of [...takes, ...declares]) {
    holders.delete(name)
    holders.set(name, { call, set: !unset.includes(name) })
  }
}

export const notebookOf = perSession((session) => new Notebook(session))
