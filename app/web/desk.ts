import { EventEmitter } from 'node:events'
import { belongsTo } from '../../base/sessions.ts'
import { DshError } from '../../kernel/index.ts'
import { presetNames } from '../../presets/configure.ts'
import type { Harness } from '../../presets/start.ts'
import type { SessionEvent } from '../../seams/events.ts'
import type { SessionEntry, Sessions } from '../../seams/session.ts'
import { continuing, type Flags } from '../cli/commands/shared.ts'
import { Conversation, type Waiting } from '../conversation.ts'
import { warn } from '../render/style.ts'
import type { Choices, Prompt, Status, Workspace } from './api.ts'

const pollMs = 2000
/** A session that nobody looks at is closed after this, which frees its processes and its lock. */
const idleMs = 10 * 60_000

interface Open {
  opening: Promise<Conversation>
  conversation?: Conversation
  usedAt: number
}

/** The sessions of one workspace, as the web UI works with them. Each open one has a harness, and so a preset, of its own. */
export class Desk extends EventEmitter<{ workspace: []; sessions: []; session: [id: string] }> {
  readonly #flags: Flags
  readonly #open = new Map<string, Open>()
  readonly #warnings: string[] = []
  /** Never written to. It stands for the session that the user would start next. */
  #base!: Conversation
  #entries = new Map<string, SessionEntry>()
  #timer: NodeJS.Timeout | undefined

  private constructor(flags: Flags) {
    super()
    this.setMaxListeners(0)
    this.#flags = { profile: 'web', ...flags }
  }

  static async start(flags: Flags): Promise<Desk> {
    const desk = new Desk(flags)
    desk.#base = await Conversation.open({ ...desk.#flags, onWarning: desk.#warn }, undefined, () => {})
    for (const event of ['tools/changed', 'rows/changed'] as const)
      desk.harness.ctx.on(event, () => void desk.emit('workspace'))
    desk.#timer = setInterval(() => desk.#poll(), pollMs)
    return desk
  }

  get harness(): Harness {
    return this.#base.harness
  }

  get sessions(): Sessions {
    return this.harness.service('sessions')
  }

  async workspace(): Promise<Workspace> {
    const { harness, agent, problem } = this.#base
    await harness.service('tools').refresh(agent)
    const tools = harness.service('tools')
    return {
      cwd: harness.environment.remote ?? harness.environment.cwd,
      defaults: choicesOf(this.#base),
      presets: presetNames(harness.environment),
      providers: harness.service('llm').providers,
      problem,
      commands: harness
        .service('commands')
        .list()
        .map(({ name, description }) => ({ name, description })),
      sdk: await tools.declare(tools.list(agent)),
      rows: harness.service('rows').list(),
      warnings: this.#warnings,
    }
  }

  async create(choices: Partial<Choices>): Promise<string> {
    const flags = { ...this.#flags, ...choices }
    const { preset } = choices
    if (preset && !presetNames(this.harness.environment).includes(preset))
      throw new DshError('usage', `Unknown preset ${preset}.`)
    // The address on the command line was given for the model there.
    const provider = (model?: string): string | undefined => model?.split('/')[0]
    if (provider(flags.model ?? this.#base.agent.model) !== provider(this.#base.agent.model)) flags.baseUrl = undefined
    const conversation = await this.#start(flags, undefined)
    const { id } = conversation.agent.session.header
    this.#open.set(id, { opening: Promise.resolve(conversation), conversation, usedAt: Date.now() })
    return id
  }

  /** Takes the session for writing, if it is not open yet. */
  async conversation(id: string): Promise<Conversation> {
    const known = this.#open.get(id)
    if (known) return known.opening
    const problem = this.#closedProblem(id)
    if (problem) throw new DshError('session-locked', problem)
    const open: Open = {
      opening: this.#start(continuing({ ...this.#flags, preset: undefined }, this.sessions.header(id)), id),
      usedAt: Date.now(),
    }
    this.#open.set(id, open)
    open.opening.catch(() => this.#open.delete(id))
    open.conversation = await open.opening
    return open.conversation
  }

  /** Keys may be unmasked. */
  events(id: string, fromSeq = 1): SessionEvent[] {
    const session = this.#open.get(id)?.conversation?.agent.session
    return session ? session.read(fromSeq) : this.sessions.read(this.#known(id)).events.slice(fromSeq - 1)
  }

  status(id: string): Status {
    const conversation = this.#open.get(id)?.conversation
    if (conversation) {
      const { busy, unfinished, problem, contextTokens, waiting, pending } = conversation
      const messages = pending.map(({ input, kind }) => ({ text: input.text, kind }))
      return {
        ...choicesOf(conversation),
        busy,
        unfinished,
        problem,
        contextTokens,
        waiting: waiting.map(promptOf),
        pending: messages,
      }
    }
    const { sessions } = this
    const problem = this.#closedProblem(id)
    const [started, ended] = [sessions.last(id, 'turn/start'), sessions.last(id, 'turn/end')]
    const finished = !started || (ended && ended.seq > started.seq && ['done', 'rejected'].includes(ended.data.reason))
    const defaults = choicesOf(this.#base)
    const model = this.#flags.model ?? sessions.last(id, 'request/settings')?.data.model ?? defaults.model
    const unready = model === defaults.model ? this.#base.problem : undefined
    return {
      ...defaults,
      preset: sessions.header(id).preset,
      model,
      busy: false,
      unfinished: !problem && !finished,
      problem: problem ?? unready,
      waiting: [],
      pending: [],
    }
  }

  /** Whether it is open here, with nothing under way. */
  isIdle(id: string): boolean {
    return this.#open.get(id)?.conversation?.busy === false
  }

  /** Says that somebody is looking at a session. */
  touch(id: string): void {
    const open = this.#open.get(id)
    if (open) open.usedAt = Date.now()
  }

  async close(): Promise<void> {
    clearInterval(this.#timer)
    await Promise.allSettled([...this.#open.values()].map(async ({ opening }) => (await opening).close()))
    await this.#base.close()
  }

  async #start(flags: Flags, id: string | undefined): Promise<Conversation> {
    let own = id
    const changed = (): void => void (own && this.emit('session', own))
    const conversation = await Conversation.open({ ...flags, onWarning: this.#warn }, id, changed)
    own = conversation.agent.session.header.id
    conversation.harness.ctx.on('session/event', ({ type }, { header }) => {
      this.emit('session', header.id)
      if (type === 'user/message' || type === 'turn/end') this.emit('sessions')
    })
    return conversation
  }

  #known(id: string): string {
    if (this.sessions.resolve(id) !== id) throw new DshError('session-unknown', `There is no session ${id}.`)
    return id
  }

  #closedProblem(id: string): string | undefined {
    const header = this.sessions.header(this.#known(id))
    const { parent, dryRun, cwd, remote } = header
    if (parent) return `This is a subagent's session. Go on in ${parent.session}.`
    if (dryRun) return 'This was a dry run, and cannot go on.'
    if (!belongsTo(header, this.harness.environment))
      return `This session belongs to ${remote ?? cwd}. Start dsh web there.`
    return this.#entries.get(id)?.live && !this.#open.has(id) ? 'Another dsh is writing this session.' : undefined
  }

  /** Follows what other processes write. */
  #poll(): void {
    for (const [id, { conversation, usedAt }] of this.#open) {
      if (conversation?.busy) this.touch(id)
      else if (conversation && Date.now() - usedAt > idleMs && this.#open.delete(id))
        conversation.close().catch((error) => this.#warn(String(error)))
    }
    const before = this.#entries
    this.#entries = new Map(
      (this.listenerCount('sessions') > 0 ? this.sessions.list() : []).map((entry) => [entry.header.id, entry]),
    )
    const changed = [...this.#entries].filter(
      ([id, { updatedAt, live }]) =>
        !this.#open.has(id) && (before.get(id)?.updatedAt !== updatedAt || before.get(id)?.live !== live),
    )
    for (const [id] of changed) this.emit('session', id)
    if (changed.length > 0 || before.size !== this.#entries.size) this.emit('sessions')
  }

  readonly #warn = (message: string): void => {
    // Every open session's harness finds the same faults.
    if (this.#warnings.includes(message)) return
    warn(message)
    if (this.#warnings.push(message) > 20) this.#warnings.shift()
    this.emit('workspace')
  }
}

function choicesOf({ harness, agent }: Conversation): Choices {
  return { preset: harness.environment.preset, model: agent.model, mode: agent.mode }
}

function promptOf(waiting: Waiting): Prompt {
  const { id, kind } = waiting
  if (kind === 'question') return { id, kind, text: waiting.question.text, options: waiting.question.options }
  const { call, reason, source, diff, lasting } = waiting.question
  return { id, kind, tool: call.name, args: call.args, line: call.line, reason, source, diff, lasting }
}
