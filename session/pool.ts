import { EventEmitter } from 'node:events'
import { lastOf } from '../base/events.ts'
import { belongsTo } from '../base/sessions.ts'
import { waitingMessages } from '../base/waiting-messages.ts'
import { DshError, messageOf } from '../kernel/index.ts'
import type { SessionEvent } from '../seams/events.ts'
import type { SessionEntry, Sessions } from '../seams/session.ts'
import type { SessionController } from './controller.ts'
import { lastMode, lastModel, modelToGoOnWith, modeToGoOnWith } from './settings.ts'
import type { SessionStatus } from './status.ts'
import { findUnfinished } from './unfinished.ts'
import { forkPointOf } from './views/title.ts'

const pollMs = 2000

export interface PoolOptions {
  /** A new session that is never written to. It stands for the one that the user would start next. */
  blank: SessionController
  openStored(id: string): Promise<SessionController>
  /** The model that a flag named, if one did. */
  modelFlag?: string
  /** A session that nobody looks at is closed after this long, which frees its processes and its lock. */
  idleMs?: number
}

interface Member {
  opening: Promise<SessionController>
  session?: SessionController
  usedAt: number
}

/**
 * The sessions of one workspace, for a front end that serves several at once. A stored session is opened when it is
 * first written to, and closed when it has been idle. `session` is emitted when one has changed, here or in another
 * process, and `sessions` when the list may have.
 */
export class SessionPool extends EventEmitter<{ sessions: []; session: [id: string] }> {
  readonly blank: SessionController
  readonly #options: PoolOptions
  readonly #members = new Map<string, Member>()
  /** Idle sessions that are being closed, and still hold their locks. */
  readonly #leaving = new Map<string, Promise<void>>()
  readonly #timer = setInterval(() => this.#poll(), pollMs)
  #entries = new Map<string, SessionEntry>()

  constructor(options: PoolOptions) {
    super()
    this.setMaxListeners(0)
    this.blank = options.blank
    this.#options = options
  }

  get sessions(): Sessions {
    return this.blank.harness.service('sessions')
  }

  /** Takes over a new session. */
  add(session: SessionController): void {
    this.#members.set(session.id, { opening: Promise.resolve(session), session, usedAt: Date.now() })
    this.#follow(session)
  }

  /** Takes the session for writing, if it is not open yet. */
  async get(id: string): Promise<SessionController> {
    await this.#leaving.get(id)
    this.touch(id)
    const known = this.#members.get(id)
    if (known) return known.opening
    const problem = this.#whyClosed(id)
    if (problem) throw new DshError('session-locked', problem)
    const member: Member = { opening: this.#options.openStored(id), usedAt: Date.now() }
    this.#members.set(id, member)
    try {
      member.session = await member.opening
    } catch (error) {
      this.#members.delete(id)
      throw error
    }
    this.#follow(member.session)
    return member.session
  }

  /** The session, if it is open here. */
  peek(id: string): SessionController | undefined {
    return this.#members.get(id)?.session
  }

  /** Keys may be unmasked. */
  events(id: string, fromSeq = 1): SessionEvent[] {
    const open = this.#members.get(id)?.session
    return open ? open.events(fromSeq) : this.sessions.read(this.#known(id)).events.slice(fromSeq - 1)
  }

  /** For a session that is not open here, the status that it would have once it was. */
  status(id: string): SessionStatus {
    const open = this.#members.get(id)?.session
    if (open) return open.status()
    const problem = this.#whyClosed(id)
    const { header, events } = this.sessions.read(id)
    const defaults = this.blank.status()
    const last = lastModel(lastOf(events, 'session/model'), lastOf(events, 'request/settings'))
    const model = modelToGoOnWith(last, this.#options.modelFlag, true) ?? defaults.model
    return {
      preset: header.preset,
      model,
      mode: modeToGoOnWith(lastMode(header, events), defaults.mode, false).mode,
      planning: lastOf(events, 'plan/mode')?.data.on ?? false,
      busy: false,
      running: [],
      unfinished: problem ? undefined : findUnfinished(events),
      problem: problem ?? (model === defaults.model ? defaults.problem : undefined),
      readOnly: problem ? true : undefined,
      forkPoint: forkPointOf(header),
      questions: [],
      pending: problem ? [] : waitingMessages(events).map(({ data: { kind, ...input } }) => ({ kind, input })),
    }
  }

  /** Whether it is open here, with nothing under way. */
  isIdle(id: string): boolean {
    return this.#members.get(id)?.session?.busy === false
  }

  /** The open sessions in which an approval or a question waits for the user. */
  waiting(): string[] {
    return [...this.#members].flatMap(([id, { session }]) => (session?.status().questions.length ? id : []))
  }

  /** Says that somebody is looking at a session. */
  touch(id: string): void {
    const member = this.#members.get(id)
    if (member) member.usedAt = Date.now()
  }

  /** Leaves the work of every open session resumable. Close the pool next. */
  suspend(): void {
    for (const { session } of this.#members.values()) session?.suspend()
  }

  async close(): Promise<void> {
    clearInterval(this.#timer)
    const closing = [...this.#members.values()].map(async ({ opening }) => (await opening).close())
    await Promise.allSettled([...closing, ...this.#leaving.values()])
    await this.blank.close()
  }

  #follow(session: SessionController): void {
    session.onChange(() => this.emit('session', session.id))
    // This includes the events of its subagents.
    session.harness.ctx.on('session/event', ({ type }, { header }) => {
      this.emit('session', header.id)
      if (type === 'user/message' || type === 'turn/end') this.emit('sessions')
    })
  }

  #known(id: string): string {
    if (this.sessions.resolve(id) !== id) throw new DshError('session-unknown', `There is no session ${id}.`)
    return id
  }

  /** Why a stored session cannot be opened here, if it cannot. */
  #whyClosed(id: string): string | undefined {
    const header = this.sessions.header(this.#known(id))
    const { parent, dryRun, cwd, remote } = header
    if (parent) return `This is a subagent's session. Go on in ${parent.session}.`
    if (dryRun) return 'This was a dry run, and cannot go on.'
    if (!belongsTo(header, this.blank.harness.environment))
      return `This session belongs to ${remote ?? cwd}. Start dsh web there. If that folder has moved, run this in its new place: dsh fork ${id} --here`
    return this.#entries.get(id)?.live && !this.#members.has(id) ? 'Another dsh is writing this session.' : undefined
  }

  #poll(): void {
    this.#closeIdle()
    this.#followOtherProcesses()
  }

  #closeIdle(): void {
    const { idleMs = 10 * 60_000 } = this.#options
    for (const [id, { session, usedAt }] of this.#members) {
      if (session?.busy || session?.status().running.length) this.touch(id)
      else if (session && Date.now() - usedAt > idleMs) this.#leaving.set(id, this.#leave(session))
    }
  }

  async #leave(session: SessionController): Promise<void> {
    this.#members.delete(session.id)
    await session.close().catch((error) => this.blank.harness.ctx.emit('warning', messageOf(error)))
    this.#leaving.delete(session.id)
    // The lock that the last poll saw was this process's own.
    this.#entries.delete(session.id)
    this.emit('session', session.id)
  }

  #followOtherProcesses(): void {
    const before = this.#entries
    const entries = this.listenerCount('sessions') > 0 ? this.sessions.list() : []
    this.#entries = new Map(entries.map((entry) => [entry.header.id, entry]))
    const changed = entries.filter(({ header: { id }, updatedAt, live }) => {
      const old = before.get(id)
      return !this.#members.has(id) && (old?.updatedAt !== updatedAt || old.live !== live)
    })
    for (const { header } of changed) this.emit('session', header.id)
    if (changed.length > 0 || before.size !== this.#entries.size) this.emit('sessions')
  }
}
