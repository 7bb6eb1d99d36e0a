import type { SessionEvent, SessionEvents } from '../seams/events.ts'
import type { Json } from '../seams/json.ts'
import type { CallRecord, ProgramRecord } from '../seams/records.ts'
import { runCodeName } from './calls.ts'
import { isObject } from './json.ts'

/** The calls of a log, as a tree. Feed it events in order; it ignores those of calls that it has not seen. */
export class CallTree {
  readonly byId = new Map<number, CallRecord>()
  readonly roots: CallRecord[] = []
  readonly #stored = new Map<number, SessionEvents['store/set']>()

  constructor(events: Iterable<SessionEvent> = []) {
    for (const event of events) this.add(event)
  }

  /** Returns the record that the event belongs to. */
  add(event: SessionEvent): CallRecord | undefined {
    if (event.type === 'tool/call') return this.#open(event)
    if (event.type === 'tool/message') return void this.#addShown(event.data)
    const record = 'call' in event.data ? this.byId.get(event.data.call) : undefined
    if (!record) return undefined
    if (event.type === 'tool/start') record.start = event
    else if (event.type === 'tool/result') record.result = event
    else if (event.type === 'approval/asked') record.asked = event
    else if (event.type === 'approval/answered') record.answered = event
    else if (event.type === 'tool/session') [record.session, record.sessionFrom] = [event.data.session, event.data.from]
    else if (event.type === 'file/change') record.changes.push(event.data)
    else if (event.type === 'shell/pipeline') record.pipelineFailure = event.data.failure
    else if (event.type === 'program/wake') programOf(record).wakes.push(event.data.settled)
    // Saving a program checks it without running it, which does not make the call a program.
    else if (event.type === 'program/unchecked') record.unchecked = event.data.reason
    else if (/^(program|store)\//.test(event.type)) this.#addToProgram(programOf(record), event)
    return record
  }

  #addShown(message: SessionEvents['tool/message']): void {
    const record = this.byId.get(message.id ?? 0)
    if (record) record.shown = message
  }

  #open({ seq, time, data }: SessionEvent<'tool/call'>): CallRecord {
    const record: CallRecord = { id: seq, time, call: data, children: [], changes: [] }
    if (data.tool === runCodeName) programOf(record)
    this.byId.set(seq, record)
    const parent = data.parent === undefined ? undefined : this.byId.get(data.parent)
    ;(parent?.children ?? this.roots).push(record)
    return record
  }

  #addToProgram(program: ProgramRecord, { seq, type, data }: SessionEvent): void {
    if (type === 'program/start') program.start = data
    else if (type === 'program/clock') for (const reading of data.readings) program.clock.push(reading)
    else if (type === 'program/output') {
      if (data.values) program.logValues.set(program.logs.length, data.values)
      program.logs.push(data.text)
    } else if (type === 'program/end') program.end = data
    else if (type === 'store/get') program.stored.set(data.key, this.#stored.get(data.from ?? 0)?.value)
    else if (type === 'store/set') {
      program.storeWrites.push(data)
      this.#stored.set(seq, data)
    }
  }
}

function programOf(record: CallRecord): ProgramRecord {
  record.program ??= { wakes: [], clock: [], logs: [], logValues: new Map(), stored: new Map(), storeWrites: [] }
  return record.program
}

/** The arguments that the call ran with. */
export function argsOf(record: CallRecord): Json {
  return record.start?.data.args ?? record.call.args
}

export function sourceOf(record: CallRecord): string {
  const args = argsOf(record)
  return record.program?.start?.code ?? (isObject(args) && typeof args.code === 'string' ? args.code : '')
}

/** The strings that a program was given beside its code. */
export function textsOf(record: CallRecord): string[] {
  return textsIn(record.call.tool, argsOf(record))
}

export function textsIn(tool: string, args: Json): string[] {
  const texts = tool === runCodeName && isObject(args) ? args.texts : undefined
  return Array.isArray(texts) ? texts.filter((text) => typeof text === 'string') : []
}

/** A call and all calls under it, parents first. */
export function* walk(records: readonly CallRecord[]): Generator<CallRecord> {
  for (const record of records) {
    yield record
    if (record.children.length > 0) yield* walk(record.children)
  }
}

/** A file tool logs its change first, and may then fail to make it. A hook fails only after it is made, and an incomplete write made part of it. */
export function neverMade(record: CallRecord | undefined): boolean {
  return (
    record?.start?.data.effects === 'files' &&
    record.result?.data.status === 'error' &&
    !['hook-failed', 'write-incomplete'].includes(record.result.data.error?.code ?? '')
  )
}
