// How snapshots work.
//
// Undo needs every change to a file in the log. File tools log their own, but a shell command can change anything. So
// the workspace is recorded in a private git store (store.ts) before a command and again later, and the differences are
// logged as `file/change` events. The time between the two snapshots is a window. Commands in a row share one:
//
//   await tools.bash({ command: 'touch a' })   // a snapshot opens the window
//   await tools.bash({ command: 'rm b' })      // the window stays open
//   await tools.write({ file_path: 'c', … })   // first a snapshot closes it, and the changes to a and b are logged
//
// While a window is open, a claim on disk (claims.ts) says so. If dsh crashes, recovery finds the claim and logs the
// changes then.
import { join } from 'node:path'
import pLimit from 'p-limit'
import { lastOf } from '../../base/events.ts'
import { parseJson } from '../../base/json.ts'
import { codeOf, definePlugin, messageOf } from '../../kernel/index.ts'
import type { Session } from '../../seams/session.ts'
import { lstat } from '../disk.ts'
import { Claim, heartbeatMs } from './claims.ts'
import { folderChanges } from './folders.ts'
import { type Picture, SnapshotStore } from './store.ts'

interface Window {
  session: Session
  claim: Claim
  /** The event that opened it. */
  seq: number
  before: Picture
  /** The latest shell call in it, to which its changes are put down. */
  call: number
  shared: boolean
  /** If a crash left it open: until when the shell may have been at work. */
  until?: number
}

/**
 * Turns what the shell changes into `file/change` events. A window opens before a shell call, and closes before
 * the next write by a file tool or at the end of the program, so that all changes are logged in their order.
 */
export default definePlugin({
  name: 'snapshots',
  inject: ['environment', 'fs', 'subprocess'],
  apply(ctx) {
    const windows = new Windows(new SnapshotStore(ctx.fs, ctx.subprocess, ctx.environment.home), ctx.fs.root)
    ctx.on('snapshots/recover', (session) => windows.recover(session))
    ctx.on('tools/execute', async (call, next) => {
      const { session, mode } = call.agent
      const { command, write, escalate, ask } = call.tool.access?.(call.args) ?? {}
      // Another agent's program changes files out of sight, as a shell does.
      const external = Boolean(call.tool.composite && ask)
      const shell = external || (command !== undefined && (mode !== 'read-only' || escalate !== undefined))
      if (!call.parent) await windows.recover(session)
      if (write !== undefined) await windows.close()
      if (shell) await windows.open(session, call.id)
      try {
        return await next()
      } finally {
        if (shell) windows.running--
        if (!call.parent) await windows.close()
      }
    })
    // A shell call of the model's own that a crash cut off is settled without being executed.
    ctx.on('tools/post-execute', async ({ call }, next) => {
      if (call.earlier && !call.parent) await windows.recover(call.agent.session)
      return next()
    })
  },
})

/** At most one window is open, whichever agent runs the shell. */
class Windows {
  /** How many commands are at work. */
  running = 0
  readonly #store: SnapshotStore
  readonly #root: string
  readonly #recovered = new WeakMap<Session, Promise<void>>()
  #window: Window | undefined
  readonly #queue = pLimit(1)

  constructor(store: SnapshotStore, root: string) {
    this.#store = store
    this.#root = root
  }

  open(session: Session, call: number): Promise<void> {
    return this.#queue(async () => {
      if (this.#window?.session === session) Object.assign(this.#window, { call, shared: true })
      else {
        await this.#close()
        await this.#open(session, call, this.running > 0)
      }
      this.running++
    })
  }

  close(): Promise<void> {
    return this.#queue(async () => {
      const last = this.#window
      await this.#close()
      // Another command is still at work, so its changes need a window too.
      if (last && this.running > 0) await this.#open(last.session, last.call, true)
    })
  }

  /** Logs the changes of a window that a crash left open. */
  recover(session: Session): Promise<void> {
    const done =
      this.#recovered.get(session) ??
      this.#queue(async () => {
        const claim = new Claim(this.#store.folder, session.header.id)
        const found = claim.find()
        if (!found) return
        const { seq = 0, data } = lastOf(session.read(), 'file/snapshot') ?? {}
        if (!data?.before) return claim.release()
        // A power cut may have cost the claim its note. The files can be compared without it.
        const note = parseJson(found.note) as Partial<Picture> | undefined
        const before = { folders: [], large: [], ...note, snapshot: data.before }
        const until = found.aliveAt + 2 * heartbeatMs
        await this.#log({ session, claim, seq, before, call: data.call, shared: true, until })
      })
    this.#recovered.set(session, done)
    return done
  }

  async #open(session: Session, call: number, shared: boolean): Promise<void> {
    const claim = new Claim(this.#store.folder, session.header.id)
    try {
      claim.hold()
      const before = await this.#store.take()
      claim.hold(JSON.stringify({ folders: before.folders, large: before.large }))
      const { seq } = session.append('file/snapshot', { call, before: before.snapshot })
      this.#window = { session, claim, seq, before, call, shared }
    } catch (error) {
      claim.release()
      session.append('file/snapshot', { call, problem: messageOf(error) })
    }
    session.sync()
  }

  async #close(): Promise<void> {
    const window = this.#window
    this.#window = undefined
    if (window) await this.#log(window)
  }

  async #log({ session, claim, seq, before, call, shared, until }: Window): Promise<void> {
    const isLate = (path: string): boolean =>
      until !== undefined && (lstat(join(this.#root, path))?.ctimeMs ?? 0) > until
    let problem: string | undefined
    try {
      const after = await this.#store.take()
      for (const change of await this.#store.changes(before.snapshot, after.snapshot))
        session.append('file/change', {
          call,
          ...change,
          shared: shared || undefined,
          late: isLate(change.path) || undefined,
        })
      const folders = folderChanges(this.#root, before.folders, after.folders)
      if (folders.created.length + folders.before.length > 0) session.append('file/folders', { call, ...folders })
      problem = largeChanges(before, after)
    } catch (error) {
      if (codeOf(error) === 'log-write') throw error
      problem = messageOf(error)
    }
    session.append('file/snapshot', { call, closes: seq, problem })
    session.sync()
    claim.release()
  }
}

function largeChanges(before: Picture, after: Picture): string | undefined {
  const old = new Map(before.large)
  const now = new Map(after.large)
  const changed = [...new Set([...old.keys(), ...now.keys()])].filter((path) => old.get(path) !== now.get(path))
  return changed.length > 0 ? `too large or unreadable: ${changed.join(', ')}` : undefined
}
