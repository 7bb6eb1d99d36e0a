import {
  closeSync,
  fdatasync,
  fdatasyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import { dirname } from 'node:path'
import { promisify } from 'node:util'
import { isHistory } from '../../base/events.ts'
import { DshError, messageOf } from '../../kernel/index.ts'
import type { EventType, SessionEvent, SessionEvents } from '../../seams/events.ts'
import type { Session, SessionHeader } from '../../seams/session.ts'
import { BlobFiles } from './blobs.ts'
import { type Codec, decodeEvents, decodeHeader, encodeEvent, encodeHeader } from './format.ts'
import { syncPath } from './values.ts'

/** About this often, an event's offset is noted as a mark, so that `read` need not start at the top of the file. */
const markBytes = 65_536
/** How long an event waits to be written with others. */
const batchMs = 15
/** A result this long is encoded only at the flush, so that the program gets it first and works on it meanwhile. */
const lateChars = 1 << 20
/** How long the flush of such a result is put off, so that it does not delay sending the result to the program. */
const lateMs = 50

const waitForDisk = promisify(fdatasync)

export interface WriterOptions extends Codec {
  /** Claims the session, and returns the release. */
  lock(): () => void
  /** Once this is aborted, no event is taken. */
  suspended: AbortSignal
  appended(event: SessionEvent, session: Session): void
}

/** Appends to one session's file. Events are written together at the next flush, which a timer ensures. */
export class SessionWriter implements Session {
  readonly header: SessionHeader
  readonly history: SessionEvent[]
  readonly blobs: BlobFiles
  readonly #options: WriterOptions
  /** The events that were in the file when it was opened. */
  readonly #inherited: SessionEvent[]
  readonly #marks: { seq: number; offset: number }[] = []
  #file: { descriptor: number; release(): void } | undefined
  #seq: number
  #size = 0
  #pending: (string | (() => string))[] = []
  #pendingChars = 0
  #pendingFrom = 0
  #folderSynced = false
  #syncedSeq = 0
  #syncing: Promise<void> | undefined
  #timer: NodeJS.Timeout | undefined
  #failure: Error | undefined

  constructor(header: SessionHeader, options: WriterOptions, inherited: SessionEvent[] = []) {
    this.header = header
    this.#options = options
    this.blobs = new BlobFiles(options.values)
    this.#inherited = inherited
    this.#seq = inherited.length
    this.history = inherited.filter(isHistory)
  }

  /** Takes over an existing file, and mends a torn last line. */
  static open(options: WriterOptions): SessionWriter {
    const release = options.lock()
    try {
      const bytes = readFileSync(options.file)
      const { header, end: start } = decodeHeader(bytes, options.file)
      const { events, end } = decodeEvents(bytes.subarray(start), 1, options)
      const writer = new SessionWriter(header, options, events)
      if (start + end < bytes.length) truncateSync(options.file, start + end)
      writer.#file = { descriptor: openSync(options.file, 'a+'), release }
      writer.#size = start + end
      if (bytes[start + end - 1] !== 10) writer.#write('\n')
      return writer
    } catch (error) {
      release()
      throw error
    }
  }

  get lastSeq(): number {
    return this.#seq
  }

  append<Type extends EventType>(type: Type, data: SessionEvents[Type], valueJson?: string): SessionEvent<Type> {
    const event = { seq: this.#seq + 1, time: Date.now(), type, data } as SessionEvent
    this.copy(event, valueJson)
    this.#options.appended(event, this)
    return event as SessionEvent<Type>
  }

  /** Appends an event that already has its number and time. */
  copy(event: SessionEvent, valueJson?: string): void {
    this.#options.suspended.throwIfAborted()
    const late = (valueJson?.length ?? 0) > lateChars
    this.#guard(() => {
      if (this.#pending.length === 0) this.#pendingFrom = event.seq
      const encode = (): string => encodeEvent(event, this.#options, valueJson)
      const line = late ? encode : encode()
      this.#pending.push(line)
      this.#pendingChars += typeof line === 'string' ? line.length : markBytes
    })
    this.#seq = event.seq
    if (isHistory(event)) this.history.push(event)
    if (this.#pendingChars > 4 * markBytes) this.flush()
    else if (late || !this.#timer) this.#flushIn(late ? lateMs : batchMs)
  }

  flush(seq = this.#seq): void {
    this.#guard(() => {
      if (this.#pending.length === 0 || seq < this.#pendingFrom) return
      if (!this.#file) this.#create()
      const last = this.#marks.at(-1)
      if (!last || this.#size - last.offset > markBytes)
        this.#marks.push({ seq: this.#pendingFrom, offset: this.#size })
      this.#write(this.#pending.map((line) => (typeof line === 'string' ? line : line())).join(''))
      this.#pending = []
      this.#pendingChars = 0
    })
  }

  sync(): void {
    this.#syncAllButEvents()
    this.#guard(() => this.#file && fdatasyncSync(this.#file.descriptor))
  }

  async syncTogether(): Promise<void> {
    const wanted = this.#seq
    // A sync that is under way may have begun before the wanted event was written.
    while (this.#syncedSeq < wanted) {
      this.#syncing ??= this.#syncInBackground().finally(() => {
        this.#syncing = undefined
      })
      await this.#syncing
    }
  }

  read(fromSeq = 1): SessionEvent[] {
    this.flush()
    const inherited = this.#inherited.slice(fromSeq - 1)
    const mark = this.#marks.findLast(({ seq }) => seq <= fromSeq) ?? this.#marks[0]
    if (!mark || !this.#file) return inherited
    const bytes = Buffer.allocUnsafe(this.#size - mark.offset)
    readSync(this.#file.descriptor, bytes, 0, bytes.length, mark.offset)
    const { events } = decodeEvents(bytes, mark.seq, this.#options)
    return inherited.concat(events.slice(Math.max(0, fromSeq - mark.seq)))
  }

  close(): void {
    this.#flushQuietly()
    this.#failure ??= new DshError('session-closed', `Session ${this.header.id} is closed.`)
    if (!this.#file) return
    closeSync(this.#file.descriptor)
    this.#file.release()
    this.#file = undefined
  }

  async #syncInBackground(): Promise<void> {
    const seq = this.#seq
    this.#syncAllButEvents()
    if (this.#file) await waitForDisk(this.#file.descriptor).catch((cause) => this.#fail(cause))
    if (this.#failure) throw this.#failure
    this.#syncedSeq = seq
  }

  /** Writes the events, and syncs what they depend on: the large values, and the name of the log. */
  #syncAllButEvents(): void {
    this.flush()
    this.#guard(() => {
      if (!this.#file) return
      this.#options.values.sync()
      if (!this.#folderSynced) syncPath(dirname(this.#options.file))
      this.#folderSynced = true
    })
  }

  #create(): void {
    const { file, lock } = this.#options
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
    const release = lock()
    // A process that was killed just after this point leaves an empty file, which is no session.
    if (statSync(file, { throwIfNoEntry: false })?.size === 0) rmSync(file)
    this.#file = { release, descriptor: openSync(file, 'ax+', 0o600) }
    this.#write(encodeHeader(this.header))
  }

  #write(text: string): void {
    if (this.#file) writeFileSync(this.#file.descriptor, text)
    this.#size += Buffer.byteLength(text)
  }

  #flushIn(ms: number): void {
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => this.#flushQuietly(), ms)
  }

  #flushQuietly(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
    try {
      this.flush()
    } catch {
      // The failure is kept, and the next append throws it.
    }
  }

  #guard(write: () => void): void {
    if (this.#failure) throw this.#failure
    try {
      write()
    } catch (cause) {
      this.#fail(cause)
    }
  }

  #fail(cause: unknown): never {
    const message = `The log ${this.#options.file} cannot be written (${messageOf(cause)}), so nothing more will run. Make room on the disk or mend the cause, then resume session ${this.header.id}.`
    this.#failure ??= new DshError('log-write', message, { cause })
    throw this.#failure
  }
}
