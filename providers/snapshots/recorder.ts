import pLimit from 'p-limit'
import { rootOf } from '../../base/calls.ts'
import { printablePath } from '../../base/path-bytes.ts'
import { isSuspension } from '../../base/suspension.ts'
import { plural } from '../../base/text.ts'
import { codeOf, messageOf } from '../../kernel/index.ts'
import type { Session } from '../../seams/session.ts'
import type { Call } from '../../seams/tools.ts'
import { changesIn } from './added-folder.ts'
import { Claim, heartbeatMs, removeUnclaimed } from './claims.ts'
import type { Difference } from './entry.ts'
import { type Listing, listIgnored, lossesIn } from './ignored-contents.ts'
import type { Interpretation } from './interpret.ts'
import { logChanges, type Owner } from './log-changes.ts'
import { recover } from './recover.ts'
import { type Place, Store } from './store.ts'

/** A stretch of time in which the agent's processes may change files. */
export interface Activity {
  call: Call
  /** A job or a terminal that nothing is waiting for. */
  background: boolean
  /** The absolute paths that its command seems to name. */
  named?: string[]
  /** Tells the user and the model that changes go unrecorded. */
  report(problem: string): void
}

/** A file that has several names, by the one that a file tool was given. */
export interface LinkedFile {
  path: string
  inode: number
}

interface Settling {
  /** Whether the change at a path is logged already, or is known not to be the agent's. */
  isAccountedFor?(path: string): boolean
  /** The write that has just changed the file with this inode. */
  linked?: { activity: Activity; inode: number }
  /** What the ignored folders held when the command that has just ended began. */
  listings?: Listing[]
}

/** Decides whose changes are whose. There is one for each workspace, whatever the number of sessions. */
export class Recorder {
  readonly #place: Place
  readonly #stop = new AbortController()
  readonly #queue = pLimit(1)
  /** In the order in which they began. */
  readonly #activities = new Set<Activity>()
  readonly #listings = new WeakMap<Activity, Listing[]>()
  readonly #claimed = new Set<string>()
  /** Writes by file tools that began while there was no activity. */
  readonly #writes = new Set<Promise<unknown>>()
  #store: Store | undefined
  #heartbeat: NodeJS.Timeout | undefined
  #wasBusy = false

  constructor(place: Place) {
    this.#place = place
  }

  /** Takes the first scan ahead of a command. That command reports a failure. */
  prepare(): void {
    if (!this.#store) this.#queue(() => this.#ensureStore()).catch(() => {})
  }

  begin(activity: Activity): Promise<void> {
    return this.#queue(async () => {
      await this.#prepareFor(activity)
      if (this.#store && activity.named)
        this.#listings.set(activity, listIgnored(this.#store.tree, this.#place.root, activity.named))
      this.#activities.add(activity)
      this.#publish()
      const [failure] = this.#store?.tree.failures ?? []
      const others = (this.#store?.tree.failures.size ?? 0) - 1
      if (failure) activity.report(`${listed(failure[0], others)} could not be saved (${failure[1]})`)
    })
  }

  /** Adds the background activity of a process that a running command has started. */
  adopt(activity: Activity): void {
    this.#activities.add(activity)
  }

  end(activity: Activity): Promise<void> {
    return this.#queue(async () => {
      if (!this.#activities.has(activity)) return
      try {
        await this.#settle({ listings: this.#listings.get(activity) })
      } finally {
        this.#activities.delete(activity)
        this.#publish()
      }
    })
  }

  /** Logs what running activities have changed so far. With `discard`, the changes are known not to be theirs. */
  async catchUp({ discard = false } = {}): Promise<void> {
    if (this.#activities.size === 0) return
    await this.#queue(async () => {
      await this.#settle({ isAccountedFor: () => discard })
      this.#publish()
    })
  }

  /** Runs a file tool's write, which logs itself, so that it is in order with the shell's changes and not among them. */
  async write<Result>(path: () => Promise<string>, work: () => Promise<Result>): Promise<Result> {
    if (this.#activities.size === 0 && this.#queue.activeCount + this.#queue.pendingCount === 0) {
      const writing = work()
      this.#writes.add(writing)
      return writing.finally(() => this.#writes.delete(writing))
    }
    const written = await path()
    return this.#queue(async () => {
      if (this.#activities.size === 0) return work()
      await this.#settle()
      this.#publish()
      const result = await work()
      await this.#settle({ isAccountedFor: (changed) => changed === written })
      this.#publish()
      return result
    })
  }

  /**
   * Like `write`, for a file that has several names. The tool logs only the name that it was given, so the same change
   * under the others is logged here, on the activity's call.
   */
  writeLinked<Result>(activity: Activity, file: LinkedFile, work: () => Promise<Result>): Promise<Result> {
    return this.#queue(async () => {
      await this.#prepareFor(activity)
      this.#publish()
      const result = await work()
      await this.#settle({
        isAccountedFor: (changed) => changed === file.path,
        linked: { activity, inode: file.inode },
      })
      this.#publish()
      return result
    })
  }

  async recover(session: Session): Promise<string | undefined> {
    return this.#claimed.has(session.header.id) ? undefined : recover(session, this.#place, this.#stop.signal)
  }

  async dispose(): Promise<void> {
    this.#stop.abort()
    await this.#queue(() => this.#closeStore())
    clearInterval(this.#heartbeat)
  }

  /** Brings the tree up to date, so that nothing earlier is put down to the activity. */
  async #prepareFor(activity: Activity): Promise<void> {
    await Promise.allSettled(this.#writes)
    try {
      if (!(await this.#ensureStore())) await this.#settle()
    } catch (error) {
      if (codeOf(error) === 'log-write' || isSuspension(error) || this.#stop.signal.aborted) throw error
      activity.report(messageOf(error))
    }
  }

  /** True if it had to open one, whose tree is then up to date. */
  async #ensureStore(): Promise<boolean> {
    const old = this.#store
    const isWorn = this.#activities.size === 0 && old?.isWorn && !old.isClaimed
    if (old?.exists && !isWorn) return false
    if (old) this.#fail('the record of the workspace was deleted')
    if (old && isWorn) removeUnclaimed(old.folder)
    const store = new Store(this.#place, this.#stop.signal)
    try {
      await store.open()
    } catch (error) {
      store.tree.close()
      throw error
    }
    this.#store = store
    return true
  }

  /** Scans, and gives what changed since the last scan to the activities of that time. With none, it is the user's. */
  async #settle({ isAccountedFor, linked, listings = [] }: Settling = {}): Promise<void> {
    const store = this.#store
    if (!store) return
    try {
      const sinceMs = store.scannedAt
      const scanned = (await store.scan()).filter(({ path }) => !isAccountedFor?.(path))
      const found = scanned.concat(listings.flatMap((listing) => lossesIn(listing, this.#place.root, scanned)))
      const isOtherName = ({ after }: Difference): boolean => linked !== undefined && after?.inode === linked.inode
      if (linked) {
        const { agent, id } = linked.activity.call
        const changes = changesIn(this.#place, found.filter(isOtherName), sinceMs)
        await logFor(linked.activity, { session: agent.session, call: id }, changes, store)
      }
      const differences = found.filter((difference) => !isOtherName(difference))
      if (differences.length === 0 || this.#activities.size === 0) return
      const changes = changesIn(this.#place, differences, sinceMs)
      for (const [activity, owner] of this.#owners(store.othersBusySince(sinceMs)))
        await logFor(activity, owner, changes, store)
    } catch (error) {
      if (codeOf(error) === 'log-write' || isSuspension(error)) {
        this.#closeStore()
        throw error
      }
      this.#fail(messageOf(error))
    }
  }

  /** One for each session at the top, because undo takes a session together with its subagents. */
  #owners(isOtherProcessBusy: boolean): [Activity, Owner][] {
    const waitedFor = [...this.#activities].filter(({ background }) => !background)
    const candidates = waitedFor.length > 0 ? waitedFor : [...this.#activities]
    const latest = new Map(candidates.map((activity) => [rootOf(activity.call).agent, activity]))
    let uncertain: string | undefined
    if (waitedFor.length === 0) uncertain = 'only a background job was running'
    else if (isOtherProcessBusy) uncertain = 'another dsh process was running a command'
    else if (latest.size > 1) uncertain = 'another session was running a command'
    const shared = candidates.length > latest.size || undefined
    return [...latest.values()].map((activity) => {
      const { agent, id } = activity.call
      return [activity, { session: agent.session, call: id, shared, uncertain }]
    })
  }

  /** Brings the claims, and the mark that other processes read, in line with the activities. */
  #publish(): void {
    const store = this.#store
    if (!store) return
    const owners = this.#owners(false)
    const held = new Set(owners.map(([, { session }]) => session.header.id))
    for (const [activity, { session, call, uncertain }] of owners) {
      try {
        // The claim moves on past changes, so they must be in the log's file first.
        session.flush()
        store.claim(session.header.id, { call, uncertain })
        this.#claimed.add(session.header.id)
      } catch (error) {
        activity.report(`they would be lost in a crash (${messageOf(error)})`)
      }
    }
    for (const id of this.#claimed) if (!held.has(id) && this.#claimed.delete(id)) new Claim(store.folder, id).release()
    const isBusy = [...this.#activities].some(({ background }) => !background)
    if (isBusy || this.#wasBusy) store.markBusy(isBusy)
    this.#wasBusy = isBusy
    clearInterval(this.#heartbeat)
    if (held.size === 0) return
    this.#heartbeat = setInterval(() => {
      for (const id of held) new Claim(store.folder, id).beat()
      if (isBusy) store.markBusy(true)
    }, heartbeatMs).unref()
  }

  /** The next command starts over with a new scan. */
  #fail(problem: string): void {
    for (const activity of this.#activities) activity.report(problem)
    for (const id of this.#claimed) if (this.#store) new Claim(this.#store.folder, id).release()
    this.#claimed.clear()
    this.#closeStore()
  }

  #closeStore(): void {
    clearInterval(this.#heartbeat)
    this.#store?.tree.close()
    this.#store = undefined
  }
}

async function logFor(activity: Activity, owner: Owner, changes: Interpretation, { objects }: Store): Promise<void> {
  const [lost, ...others] = await logChanges(owner, changes, objects)
  if (lost) activity.report(`the earlier content of ${listed(lost, others.length)} could not be saved`)
}

function listed(first: string, others: number): string {
  return printablePath(first) + (others > 0 ? ` and ${plural(others, 'other file')}` : '')
}
