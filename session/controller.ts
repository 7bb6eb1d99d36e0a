// A session as its user sees it. Every front end gets one from `openSession()` and holds no rule of its own: this is
// where it is decided what a message does to unfinished work, which rights that work has, and who is asked to approve.

import { rootOf } from '../base/calls.ts'
import { lastOf } from '../base/events.ts'
import { codeOf, type Disposer, DshError, messageOf } from '../kernel/index.ts'
import type { Agent, Mode, TurnOptions, TurnResult } from '../seams/agent.ts'
import type { CommandResult } from '../seams/commands.ts'
import type { Input, SessionEvent } from '../seams/events.ts'
import type { Harness } from '../seams/harness.ts'
import type { Call, Programs } from '../seams/tools.ts'
import { splitAttachments } from './attachments.ts'
import { CutOffWork } from './cut-off-work.ts'
import { forkSession } from './fork.ts'
import { ModelState } from './model-state.ts'
import { Operations } from './operations.ts'
import { Processes } from './processes.ts'
import { QuestionList, type Responder } from './questions.ts'
import { type Redone, redoLastUndo } from './redo.ts'
import { type Resumed, resumeAll, resumePrograms } from './resume.ts'
import type { LoggedMode } from './settings.ts'
import { SettingsLog } from './settings-log.ts'
import { expandPrompt, findSlashCommand, parseSlashCommand, startsWithSlash } from './slash-command.ts'
import type { SessionStatus } from './status.ts'
import { previewUndo, type Undone, type UndoOptions, type UndoPreview, undoLastChanges } from './undo.ts'
import { openCalls, type Unfinished } from './unfinished.ts'
import { runUserCommand } from './user-command.ts'
import { forkPointOf } from './views/title.ts'
import { Waits } from './waits.ts'

export class SessionController {
  readonly id: string
  readonly harness: Harness
  readonly agent: Agent
  readonly #settings: SettingsLog
  readonly #model: ModelState
  readonly #processes: Processes
  readonly #waits = new Waits()
  readonly #changeListeners = new Set<() => void>()
  readonly #questions = new QuestionList(() => this.#changed())
  readonly #operations = new Operations(() => this.#changed())
  readonly #cutOff: CutOffWork
  #closing: Promise<void> | undefined

  /** Takes over the harness and the agent, and disposes of both when it is closed. */
  constructor(harness: Harness, agent: Agent, loggedMode: LoggedMode | undefined) {
    this.id = agent.session.header.id
    this.harness = harness
    this.agent = agent
    this.#settings = new SettingsLog(agent, loggedMode)
    this.#model = new ModelState(agent, () => this.#changed())
    this.#processes = new Processes(harness, agent, () => this.#changed())
    this.#cutOff = new CutOffWork(harness, agent.session, this.#operations)
    this.onEvent((event) => {
      const { type } = event
      this.#processes.stopIfCancelled(event)
      if (this.#waits.add(event, agent.model)) this.#changed()
      if (type === 'turn/end') void agent.idle().then(() => this.#changed())
      if (type === 'turn/start' || type === 'user/message' || type.startsWith('inbox/')) this.#changed()
    })
    // A plugin may set the agent's mode itself, and a queued turn may start after a limit was lifted.
    agent.ctx.on('agent/pre-step', (step, next) => {
      if (step.agent === agent) this.#settings.record()
      return next()
    })
  }

  get busy(): boolean {
    return this.agent.busy || this.#operations.busy
  }

  status(): SessionStatus {
    const { model, mode, pending } = this.agent
    const problem = this.#model.problem()
    const facts = problem ? undefined : this.#model.facts()
    const planning = this.harness.ctx.get('dsh:plan')?.isOn(this.agent) ?? false
    return {
      preset: this.harness.environment.preset,
      model,
      mode: planning ? 'read-only' : mode,
      planning,
      busy: this.busy,
      wait: this.busy ? this.#waits.current : undefined,
      running: this.#processes.list(),
      unfinished: this.#unfinished(),
      forkPoint: forkPointOf(this.agent.session.header),
      problem,
      contextTokens: facts?.contextTokens,
      vision: facts?.vision,
      questions: this.#questions.open,
      pending,
    }
  }

  /** The events that are logged so far. Keys are not masked. */
  events(fromSeq = 1): SessionEvent[] {
    return this.agent.session.read(fromSeq)
  }

  onEvent(listener: (event: SessionEvent) => void): Disposer {
    return this.harness.ctx.on('session/event', (event, from) => {
      if (from === this.agent.session) listener(event)
    })
  }

  /** Tells a listener whenever `status()` may have changed. */
  onChange(listener: () => void): void {
    this.#changeListeners.add(listener)
  }

  /** Sends the questions of this session and its subagents to a responder. By default they wait in `status()`. */
  respondWith(responder: Responder = this.#questions): Disposer {
    const { ctx } = this.harness
    const isOwn = ({ call }: { call: Call }): boolean => rootOf(call).agent === this.agent
    const stopApproving =
      responder.approve && ctx.on('approval/ask', (asked) => (isOwn(asked) ? responder.approve?.(asked) : undefined))
    const stopAsking =
      responder.ask && ctx.on('user/ask', (asked) => (isOwn(asked) ? responder.ask?.(asked) : undefined))
    return async () => {
      await stopApproving?.()
      await stopAsking?.()
    }
  }

  /** Answers one of the questions in `status()`. */
  answer(id: number, answer: unknown): void {
    this.#questions.answer(id, answer)
  }

  /** Writes the log of a new session now, so that its id can be opened again even if nothing happens in it. */
  startLog(): void {
    const { session, ownMode } = this.agent
    if (session.lastSeq === 0) session.append('session/mode', { mode: ownMode })
    session.flush()
  }

  setMode(mode: Mode): void {
    this.#settings.chooseMode(mode)
    this.#changed()
  }

  setModel(model: string): void {
    this.#settings.chooseModel(model)
    this.#changed()
  }

  /** Gives the model a message in a turn of its own, after any that are planned, and waits for the end of that turn. */
  async ask(typed: Input, options: TurnOptions = {}): Promise<TurnResult> {
    const input = startsWithSlash(typed) ? await expandPrompt(this.agent, typed, options.signal) : typed
    await this.#prepareForMessage()
    return this.agent.followup(input, options)
  }

  /** Resolves once a message is accepted. During a turn it steers, or with `queue` it waits for the next turn. */
  async send(typed: Input, { queue = false } = {}): Promise<void> {
    const input = startsWithSlash(typed) ? await expandPrompt(this.agent, typed) : typed
    await this.#prepareForMessage()
    if (this.agent.busy && !queue) this.agent.steer(input)
    else this.#reportFailure(this.agent.followup(input))
    this.#changed()
  }

  /** Whether `submit` would run this text, and not send it to the model. */
  isCommand(text: string): boolean {
    return /^!(?![![])/.test(text) || parseSlashCommand(text, this.harness.ctx.get('commands')) !== undefined
  }

  /** Whether this text goes to the model, as it is or as the prompt that its command stands for. */
  async isMessage(text: string): Promise<boolean> {
    if (startsWithSlash({ text })) await this.agent.ctx.parallel('commands/refresh', this.agent)
    const typed = parseSlashCommand(text, this.harness.ctx.get('commands'))
    if (!typed) return !this.isCommand(text)
    return findSlashCommand(this.harness.service('commands'), typed.name).isPrompt === true
  }

  /** Runs `/name arguments` or `!command`, or sends any other text as a message. Only a message takes attachments. */
  async submit(input: Input, options: { queue?: boolean } = {}): Promise<CommandResult> {
    // An attached file is part of the input's text, and a shell would run its lines.
    const { text } = splitAttachments(input)
    if (await this.isMessage(text)) return this.send(input, options).then(() => ({}))
    const typed = parseSlashCommand(text, this.harness.ctx.get('commands'))
    if (!typed) return { text: await this.#runUserCommand(text.slice(1).trim()) }
    const command = findSlashCommand(this.harness.service('commands'), typed.name)
    const run = async (signal: AbortSignal): Promise<CommandResult> =>
      (await command.run(typed.args, { agent: this.agent, signal })) ?? {}
    const running = command.idle ? this.#alone(`/${typed.name}`, run) : run(new AbortController().signal)
    return running.finally(() => this.#changed())
  }

  /** Runs a program that no model wrote. */
  async run(
    args: Parameters<Programs['run']>[1],
    { signal, byModel }: TurnOptions & { byModel?: boolean } = {},
  ): ReturnType<Programs['run']> {
    this.#assertAvailable()
    if (this.#cutOff.isInTheWay(this.busy)) await this.#cutOff.discard()
    return this.#operations.run({ signal }, async (either) => {
      await this.harness.service('rows').refresh()
      this.#settings.record()
      const from = this.agent.session.lastSeq + 1
      const ran = await this.harness.service('programs').run(this.agent, args, either, { byModel })
      // A program that was suspended, as when its runner was killed, has no result.
      if (ran.outcome.error?.kind === 'aborted') this.#cutOff.hasOpenCalls ||= openCalls(this.events(from)).length > 0
      return ran
    })
  }

  /** Goes on with what is unfinished. Nothing else runs the rest of a program that was cut off. */
  resume({ signal, programsOnly }: TurnOptions & { programsOnly?: boolean } = {}): Promise<Resumed> {
    this.#assertAvailable()
    if (this.busy) return Promise.resolve({})
    const unfinished = this.#unfinished()
    const needsModel = unfinished !== undefined && unfinished !== 'cut-off-program' && !programsOnly
    if (needsModel) this.#model.assertReady()
    this.#cutOff.hasOpenCalls = false
    return this.#operations.run({ signal, exclusive: needsModel ? undefined : 'A program' }, async (either) => {
      const resumption = { harness: this.harness, agent: this.agent, settings: this.#settings, unfinished }
      try {
        if (this.#cutOff.hasInterruptedUndo) await this.#cutOff.rollBackUndo()
        const resumed = await (programsOnly ? resumePrograms : resumeAll)({ ...resumption, signal: either })
        if (resumed.program?.outcome.error?.kind === 'aborted')
          this.#cutOff.hasOpenCalls = openCalls(this.events()).length > 0
        return resumed
      } catch (error) {
        this.#cutOff.hasOpenCalls = unfinished === 'cut-off-program'
        throw error
      }
    })
  }

  /** Starts a resume, for an interface that follows the events and does not wait. */
  resumeInBackground(): void {
    const hadWork = this.#unfinished() !== undefined
    this.#reportFailure(this.resume().then(({ turn }) => (hadWork ? turn : undefined)))
  }

  /** Gives up the work that was cut off and the messages that wait. `effects` says what that work had done. */
  async discard(): Promise<{ effects?: string; unsent: Input[] }> {
    this.#assertIdle('Discard')
    const effects = await this.#cutOff.discard()
    return { effects, unsent: this.agent.withdraw() }
  }

  /** Stops whatever is running. Gives back the messages that the model never got. */
  cancel(): Input[] {
    try {
      return this.agent.withdraw()
    } finally {
      this.agent.cancel()
      this.#operations.cancel()
      this.#changed()
    }
  }

  /** Stops one of the processes in `status()`. */
  stopProcess(id: string): void {
    this.#processes.stop(id)
  }

  /**
   * For a process that is told to end. Nothing more is logged, here or by a subagent, so whatever is stopped from now on
   * stays unfinished and can be resumed. Close the session next.
   */
  suspend(): void {
    this.harness.ctx.get('sessions')?.suspend?.('dsh was told to stop.')
  }

  /** Reverts the file changes of the last turn or program that made any. */
  undo(options: UndoOptions = {}): Promise<Undone | undefined> {
    return this.#revert('Undo', () => undoLastChanges(this.harness, this.agent.session, options))
  }

  /** What `undo` would do with the same options. It changes no file. */
  previewUndo({ force = false } = {}): Promise<UndoPreview | undefined> {
    return this.#alone('Undo', () => previewUndo(this.harness, this.agent.session, force))
  }

  /** Takes back the last undo. */
  redo({ force = false } = {}): Promise<Redone | undefined> {
    return this.#revert('Redo', () => redoLastUndo(this.harness, this.agent.session, force))
  }

  /** Copies the session up to a finished turn, by default the last. Gives the id of the copy. */
  fork(turn?: number): string {
    this.#assertIdle('Fork')
    const { session } = this.agent
    if (session.lastSeq === 0) throw new DshError('usage', 'There is nothing to fork yet.')
    this.#settings.record()
    session.flush()
    return forkSession(this.harness.service('sessions'), this.id, turn)
  }

  /** Stops what is running, and resolves once it has stopped. Messages that wait stay in the log. */
  close(): Promise<void> {
    this.#closing ??= this.#close()
    return this.#closing
  }

  async #close(): Promise<void> {
    this.#operations.cancel()
    await this.#operations.idle()
    await this.agent.dispose().finally(this.harness.dispose)
  }

  async #runUserCommand(command: string): Promise<string> {
    this.#assertIdle('A command')
    if (this.#cutOff.isInTheWay(this.busy)) await this.#cutOff.discard()
    this.#settings.record()
    return this.#alone('A command', (signal) => runUserCommand(this.harness, this.agent, command, signal))
  }

  #unfinished(): Unfinished | undefined {
    return this.busy ? undefined : this.#cutOff.unfinished()
  }

  /** A new message closes what was cut off. Messages that were left waiting reach the model just before it. */
  async #prepareForMessage(): Promise<void> {
    this.#assertAvailable()
    this.#model.assertReady()
    const leftOver = this.busy ? [] : this.agent.pending.filter(({ kind }) => kind === 'queue')
    if (this.#cutOff.isInTheWay(this.busy)) await this.#cutOff.discard()
    for (const { input } of leftOver) this.agent.inject(input)
    this.#settings.record()
  }

  #revert<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    return this.#alone(name, async () => {
      try {
        return await work()
      } catch (error) {
        this.#cutOff.hasInterruptedUndo ||= codeOf(error) === 'undo-failed'
        throw error
      } finally {
        this.#cutOff.hasOpenCalls &&= openCalls(this.agent.session.read()).length > 0
      }
    })
  }

  async #alone<Result>(name: string, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    this.#assertIdle(name)
    return this.#operations.run({ exclusive: name }, work)
  }

  #assertIdle(name: string): void {
    this.#assertAvailable()
    if (this.busy) throw new DshError('busy', `${name} cannot run during a turn. Wait for it, or cancel it.`)
  }

  #assertAvailable(): void {
    if (this.#closing) throw new DshError('session-closed', `Session ${this.id} is closed.`)
    this.#operations.assertNoneExclusive()
  }

  /** Interfaces show the end of a turn from the log. A failure that the log could not hold becomes a warning. */
  #reportFailure(turn: Promise<TurnResult | undefined>): void {
    const warn = (message: string | undefined): void => {
      const logged = lastOf(this.agent.session.history, 'turn/end')?.data.message
      if (message && message !== logged) this.harness.ctx.emit('warning', message)
      this.#changed()
    }
    turn.then(
      (result) => warn(result?.message),
      (error) => warn(messageOf(error)),
    )
  }

  #changed(): void {
    for (const listener of this.#changeListeners) listener()
  }
}
