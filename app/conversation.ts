import { lastOf } from '../base/events.ts'
import { didYouMean } from '../base/nearest.ts'
import { DshError, messageOf } from '../kernel/index.ts'
import { type Harness, type StartOptions, start } from '../presets/start.ts'
import type { Agent } from '../seams/agent.ts'
import type { CommandResult } from '../seams/commands.ts'
import type { Answer, Input } from '../seams/events.ts'
import type { Question, UserQuestion } from '../seams/tools.ts'
import { limitHeapGrowth } from './cli/memory.ts'
import { slashCommands } from './render/slash-commands.ts'

/** Something that waits for the user. It leaves the list when it is answered or withdrawn. */
export type Waiting = { id: number } & (
  | { kind: 'approval'; question: Question; answer(answer: Answer): void }
  | { kind: 'question'; question: UserQuestion; answer(text: string): void }
)

/** One session that a person is working in. It holds what is not in the log: the interfaces draw the rest from there. */
export class Conversation {
  readonly harness: Harness
  readonly agent: Agent
  readonly waiting: Waiting[] = []
  /** Messages that the model has not been given yet. */
  readonly pending: { input: Input; kind: 'steer' | 'queue' }[] = []
  /** The size of the model's window, once it is known. */
  contextTokens: number | undefined
  readonly #changed: () => void
  readonly #warn: (message: string) => void
  #command: AbortController | undefined
  #asked = 0

  private constructor(harness: Harness, agent: Agent, changed: () => void, warn: (message: string) => void) {
    this.harness = harness
    this.agent = agent
    this.#changed = changed
    this.#warn = warn
    const { ctx } = harness
    ctx.on('approval/ask', (question) => this.#wait<Answer>((answer) => ({ kind: 'approval', question, answer })))
    ctx.on('user/ask', (question) => this.#wait<string>((answer) => ({ kind: 'question', question, answer })))
    ctx.on('session/event', ({ type, data }, from) => {
      if (from !== agent.session) return
      const delivered = this.pending.findIndex(({ input }) => input === data)
      if (delivered >= 0) this.pending.splice(delivered, 1)
      if (type === 'turn/end') void agent.idle().then(() => this.#settle())
      if (delivered >= 0 || type === 'turn/start') changed()
    })
    this.#learnWindow()
  }

  /** Opens a new session, or the one given. `changed` is told when any field or getter here may have changed. */
  static async open(options: StartOptions, id: string | undefined, changed: () => void): Promise<Conversation> {
    const harness = await start({ ...options, plugins: [slashCommands, ...(options.plugins ?? [])] })
    limitHeapGrowth(harness.ctx)
    try {
      const sessions = harness.service('sessions')
      const agent = await harness.service('agents').create(id === undefined ? sessions.create() : sessions.open(id))
      agent.model = options.model ?? lastOf(agent.session.history, 'request/settings')?.data.model ?? agent.model
      return new Conversation(harness, agent, changed, options.onWarning)
    } catch (error) {
      await harness.dispose()
      throw error
    }
  }

  get busy(): boolean {
    return this.agent.busy || this.#command !== undefined
  }

  /** Why the model cannot be asked, such as a missing key. */
  get problem(): string | undefined {
    try {
      this.harness.service('llm').adapter(this.agent.model)
      return undefined
    } catch (error) {
      return messageOf(error)
    }
  }

  /** Whether the last turn was cut off or stopped short, so that `resume` has something to do. */
  get unfinished(): boolean {
    const last = this.agent.session.history.findLast(({ type }) => type === 'turn/start' || type === 'turn/end')
    return (
      !this.busy && last !== undefined && !(last.type === 'turn/end' && ['done', 'rejected'].includes(last.data.reason))
    )
  }

  /** Runs a command, or gives the model a message: during a turn it steers, or with `queue` waits for the next. */
  async submit(input: Input, queue = false): Promise<CommandResult> {
    const [, name, args = ''] = /^\/([\w-]+)(?:\s+(.*))?$/s.exec(input.text.trim()) ?? []
    if (name) return this.#run(name, args)
    this.#assertReady()
    const kind = queue || !this.agent.busy ? 'queue' : 'steer'
    this.pending.push({ input, kind })
    if (kind === 'steer') this.agent.steer(input)
    else this.#follow(this.agent.followup(input))
    this.#changed()
    return {}
  }

  resume(): void {
    this.#assertReady()
    if (this.unfinished) this.#follow(this.agent.resume())
  }

  /** Ends the turn or the command. Gives back the messages that the model never got. */
  cancel(): Input[] {
    this.#command?.abort()
    this.agent.cancel()
    const unsent = this.pending.splice(0).map(({ input }) => input)
    for (const input of this.agent.claim()) if (!unsent.includes(input)) this.agent.inject(input)
    this.#changed()
    return unsent
  }

  async close(): Promise<void> {
    this.#command?.abort()
    await this.agent.dispose().finally(this.harness.dispose)
  }

  #assertReady(): void {
    if (this.#command) throw new DshError('busy', 'A command is running. Wait for it, or cancel it.')
    this.harness.service('llm').adapter(this.agent.model)
  }

  /** A failure that the log could not hold is still shown. */
  #follow(turn: ReturnType<Agent['resume']>): void {
    void turn.then(async ({ message }) => {
      if (message && message !== lastOf(this.agent.session.history, 'turn/end')?.data.message) this.#warn(message)
      await this.agent.idle()
      this.#settle()
    })
  }

  /** A plugin may have rewritten or rejected a message, which then never appears in the log as it was sent. */
  #settle(): void {
    if (!this.agent.busy && !this.agent.steered) this.pending.length = 0
    this.#changed()
  }

  async #run(name: string, args: string): Promise<CommandResult> {
    const commands = this.harness.service('commands').list()
    const command = commands.find((known) => known.name === name)
    if (!command)
      throw new DshError(
        'usage',
        `Unknown command /${name}.${didYouMean(
          name,
          commands.map((known) => known.name),
        )} See /help.`,
      )
    if (command.idle && this.busy)
      throw new DshError('busy', `/${name} cannot run during a turn. Wait for it, or cancel it.`)
    const stop = new AbortController()
    if (command.idle) this.#command = stop
    this.#changed()
    try {
      return (await command.run(args, { agent: this.agent, signal: stop.signal })) ?? {}
    } finally {
      if (command.idle) this.#command = undefined
      this.#learnWindow()
      this.#changed()
    }
  }

  #wait<Reply>(make: (answer: (reply: Reply) => void) => Omit<Waiting, 'id'>): Promise<Reply | undefined> {
    return new Promise((resolve) => {
      const leave = (reply?: Reply): void => {
        if (this.waiting.includes(entry)) this.waiting.splice(this.waiting.indexOf(entry), 1)
        resolve(reply)
        this.#changed()
      }
      const entry = { id: ++this.#asked, ...make(leave) } as Waiting
      entry.question.signal.addEventListener('abort', () => leave())
      this.waiting.push(entry)
      this.#changed()
    })
  }

  #learnWindow(): void {
    if (this.problem) return
    const learn = ({ contextTokens }: { contextTokens: number }): void => {
      this.contextTokens = contextTokens
      this.#changed()
    }
    this.harness
      .service('llm')
      .facts(this.agent.model, AbortSignal.timeout(5000))
      .then(learn, () => {})
  }
}
