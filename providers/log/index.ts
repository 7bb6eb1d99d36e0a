import { randomBytes } from 'node:crypto'
import { closeSync, existsSync, openSync, readdirSync, readFileSync, readSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { belongsTo, privateFolder } from '../../base/sessions.ts'
import { suspension } from '../../base/suspension.ts'
import { DshError, definePlugin, type Injected } from '../../kernel/index.ts'
import type { EventType, SessionEvent } from '../../seams/events.ts'
import type { SessionEntry, SessionHeader, SessionLog, Sessions } from '../../seams/session.ts'
import { pruneStore } from '../snapshots/claims.ts'
import { readBackwards } from './backwards.ts'
import { BlobFiles } from './blobs.ts'
import { pruneCaches } from './caches.ts'
import { decodeEvents, decodeHeader, decodeLast } from './format.ts'
import { claims, lock } from './lock.ts'
import { Values } from './values.ts'
import { SessionWriter, type WriterOptions } from './writer.ts'

type Needs = Injected<'environment' | 'secrets'>

export default definePlugin({
  name: 'sessions',
  inject: ['environment', 'secrets'],
  apply(ctx) {
    ctx.provide('sessions', new SessionFiles(ctx))
    pruneCaches(ctx.environment.home)
  },
})

/** Sessions as JSON Lines files under the home folder. */
class SessionFiles implements Sessions {
  readonly #ctx: Needs
  readonly #folder: string
  readonly #locks: string
  readonly #suspended = new AbortController()

  constructor(ctx: Needs) {
    this.#ctx = ctx
    this.#folder = join(ctx.environment.home, 'sessions')
    this.#locks = join(ctx.environment.home, 'locks')
  }

  create(extra: Partial<SessionHeader> = {}): SessionWriter {
    const { cwd, remote, remoteId, preset, dryRun, addDirs } = this.#ctx.environment
    const id = extra.id ?? randomBytes(6).toString('hex')
    const header: SessionHeader = {
      version: 1,
      id,
      createdAt: Date.now(),
      cwd,
      ...(remote && { remote }),
      ...(remoteId && { remoteId }),
      ...(addDirs?.length && { addDirs }),
      preset,
      ...(dryRun && { dryRun }),
      ...extra,
    }
    return new SessionWriter(header, this.#options(id))
  }

  open(id: string): SessionWriter {
    const session = SessionWriter.open(this.#options(id))
    const { cwd, remote, remoteId } = session.header
    if (remote === this.#ctx.environment.remote && remoteId === this.#ctx.environment.remoteId) return session
    session.close()
    throw new DshError('usage', `Session ${id} works in ${remote ?? cwd}. Go on with it there: dsh --resume ${id}`)
  }

  fork(id: string, seq: number, extra: Pick<SessionHeader, 'parent'> = {}): SessionWriter {
    const { header, events } = this.read(id, { unmask: true })
    const { remote, remoteId, preset, mode, dryRun, addDirs } = header
    // The fork of a session whose folder has moved belongs to the folder that it went on in.
    const cwd = remote || existsSync(header.cwd) ? header.cwd : this.#ctx.environment.cwd
    const forkedFrom = { session: id, seq }
    const fork = this.create({ cwd, remote, remoteId, preset, mode, dryRun, addDirs, forkedFrom, ...extra })
    for (const event of events.slice(0, seq)) fork.copy(event)
    fork.blobs.share(this.blobs(id))
    fork.sync()
    return fork
  }

  read(id: string, { unmask = false } = {}): SessionLog {
    const options = this.#options(id)
    if (!existsSync(options.file)) throw new DshError('session-unknown', `There is no session ${id}. See: dsh sessions`)
    const bytes = readFileSync(options.file)
    const { header, end } = decodeHeader(bytes, options.file)
    const { events } = decodeEvents(bytes.subarray(end), 1, unmask ? options : { ...options, unmask: String })
    return { header, events }
  }

  last<Type extends EventType>(id: string, type: Type): SessionEvent<Type> | undefined {
    const options = this.#options(id)
    for (const lines of readBackwards(options.file)) {
      const event = decodeLast(lines, type, { ...options, unmask: String })
      if (event) return event as SessionEvent<Type>
    }
    return undefined
  }

  list(): SessionEntry[] {
    const live = new Set(claims(this.#locks).map(({ id }) => id))
    return this.#newestFirst().flatMap(({ id, updatedAt }) => {
      try {
        return { header: this.header(id), updatedAt, live: live.has(id) }
      } catch (error) {
        if (error instanceof DshError) this.#ctx.emit('warning', error.message)
        return []
      }
    })
  }

  resolve(prefix?: string, { conversation = false } = {}): string {
    const ids = this.#newestFirst().map(({ id }) => id)
    if (prefix === undefined) {
      const newest = ids.find((id) => this.#isOwn(id, conversation))
      if (newest) return newest
      const what = conversation ? 'conversation' : 'session'
      throw new DshError(
        'session-unknown',
        `There is no ${what} for ${this.#ctx.environment.remote ?? this.#ctx.environment.cwd} yet. Start one with: dsh "a task"${this.#movedHint(ids)}`,
      )
    }
    const [id, ...others] = ids.includes(prefix) ? [prefix] : ids.filter((id) => prefix !== '' && id.startsWith(prefix))
    if (id === undefined) throw new DshError('session-unknown', `No session begins with "${prefix}". See: dsh sessions`)
    if (others.length === 0) return id
    throw new DshError(
      'session-unknown',
      `"${prefix}" is ambiguous: it begins ${[id, ...others].slice(0, 5).join(', ')}.`,
    )
  }

  hold(name: string): () => void {
    return this.#options(name).lock()
  }

  suspend(message: string): void {
    this.#suspended.abort(suspension(message))
  }

  remove(id: string): void {
    const { file, values, lock } = this.#options(id)
    const release = lock()
    try {
      const root = this.#workspaceOf(id)
      // The log goes last, so that a deletion which was cut off can be repeated.
      if (root !== undefined) pruneStore(this.#ctx.environment.home, root, id)
      rmSync(privateFolder(this.#ctx.environment.home, id), { recursive: true, force: true })
      rmSync(values.folder, { recursive: true, force: true })
      rmSync(file, { force: true })
    } finally {
      release()
    }
  }

  /** This folder may be the new place of one that has sessions. */
  #movedHint(ids: string[]): string {
    for (const id of ids.slice(0, 50)) {
      const cwd = this.#workspaceOf(id)
      if (cwd === undefined || existsSync(cwd)) continue
      const { remote, parent, dryRun } = this.header(id)
      if (!remote && !parent && !dryRun)
        return `\nIf this folder was moved from ${cwd}, go on with: dsh --resume ${id} --here`
    }
    return ''
  }

  #workspaceOf(id: string): string | undefined {
    try {
      return this.header(id).cwd
    } catch {
      return undefined
    }
  }

  #isOwn(id: string, conversation: boolean): boolean {
    let header: SessionHeader
    try {
      header = this.header(id)
    } catch (error) {
      // An unreadable log may be the one that is meant, and taking an older one in silence would mislead.
      if (this.#head(id).includes(JSON.stringify(this.#ctx.environment.cwd))) throw error
      return false
    }
    if (!belongsTo(header, this.#ctx.environment) || header.parent || header.dryRun) return false
    return !conversation || this.last(id, 'turn/start') !== undefined
  }

  #newestFirst(): { id: string; updatedAt: number }[] {
    return (existsSync(this.#folder) ? readdirSync(this.#folder) : [])
      .filter((name) => name.endsWith('.jsonl'))
      .map((name) => ({ id: name.slice(0, -6), stat: statSync(join(this.#folder, name), { throwIfNoEntry: false }) }))
      .flatMap(({ id, stat }) => (stat?.size ? { id, updatedAt: stat.mtimeMs } : []))
      .sort((a, b) => b.updatedAt - a.updatedAt)
  }

  header(id: string): SessionHeader {
    if (!statSync(this.#file(id), { throwIfNoEntry: false })?.size)
      throw new DshError('session-unknown', `There is no session ${id}. See: dsh sessions`)
    return decodeHeader(this.#head(id), this.#file(id)).header
  }

  blobs(id: string): BlobFiles {
    return new BlobFiles(this.#options(id).values)
  }

  #head(id: string): Buffer {
    const bytes = Buffer.alloc(16_384)
    const descriptor = openSync(this.#file(id), 'r')
    try {
      return bytes.subarray(0, readSync(descriptor, bytes))
    } finally {
      closeSync(descriptor)
    }
  }

  #file(id: string): string {
    if (!/^[^/]+$/.test(id)) throw new DshError('session-unknown', `"${id}" is not the id of a session.`)
    return join(this.#folder, `${id}.jsonl`)
  }

  #options(id: string): WriterOptions {
    const { environment, secrets } = this.#ctx
    return {
      file: this.#file(id),
      values: new Values(join(environment.home, 'values', id)),
      mask: secrets.mask,
      unmask: secrets.unmask,
      lock: () => lock(this.#locks, id, (message) => this.#ctx.emit('warning', message)),
      suspended: this.#suspended.signal,
      appended: (event, session) => this.#ctx.emit('session/event', event, session),
    }
  }
}
