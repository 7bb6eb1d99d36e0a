import { narrowest } from '../base/modes.ts'
import type { Agent, Mode } from '../seams/agent.ts'
import type { LoggedMode } from './settings.ts'

/** Keeps a session's mode and model in its log, so that they outlast this process. */
export class SettingsLog {
  readonly #agent: Agent
  #logged: LoggedMode | undefined
  /** The mode that the user picked, as opposed to one that came from flags or configuration. */
  #chosenMode: Mode | undefined
  #unloggedModel: string | undefined
  #limit: { mode: Mode; lift(): void } | undefined

  constructor(agent: Agent, logged: LoggedMode | undefined) {
    this.#agent = agent
    this.#logged = logged
    if (agent.session.lastSeq === 0) this.#recordInHeader(agent.ownMode)
    this.#chosenMode = logged?.chosen ? logged.mode : undefined
  }

  chooseMode(mode: Mode): void {
    this.#liftLimit()
    this.#agent.mode = mode
    this.#chosenMode = mode
    this.#recordIfStarted()
  }

  chooseModel(model: string): void {
    this.#agent.model = model
    this.#unloggedModel = model
    this.#recordIfStarted()
  }

  /** Runs `work` with no more rights than `mode`, unless the user chooses a mode meanwhile. */
  async withLimit<Result>(mode: Mode, work: () => Promise<Result>): Promise<Result> {
    this.#limit = { mode, lift: this.#agent.limitMode(mode) }
    try {
      this.record()
      return await work()
    } finally {
      this.#liftLimit()
    }
  }

  /** Logs what has changed. Call it before any work, so that a resume knows which rights that work had. */
  record(): void {
    const { session, ownMode } = this.#agent
    const mode = narrowest(ownMode, this.#limit?.mode ?? ownMode)
    const chosen = mode === this.#chosenMode
    if (session.lastSeq === 0) this.#recordInHeader(mode)
    const modeChanged = mode !== this.#logged?.mode || chosen !== Boolean(this.#logged.chosen)
    if (!modeChanged && this.#unloggedModel === undefined) return
    if (modeChanged) this.#logged = session.append('session/mode', { mode, ...(chosen && { chosen }) }).data
    if (this.#unloggedModel !== undefined) session.append('session/model', { model: this.#unloggedModel })
    this.#unloggedModel = undefined
    session.sync()
  }

  #recordInHeader(mode: Mode): void {
    this.#agent.session.header.mode = mode
    this.#logged = { mode }
  }

  /** A choice alone does not start a log: a session in which nothing happened leaves no file. */
  #recordIfStarted(): void {
    if (this.#agent.session.lastSeq > 0) this.record()
  }

  #liftLimit(): void {
    this.#limit?.lift()
    this.#limit = undefined
  }
}
