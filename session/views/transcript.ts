import { CallTree } from '../../base/call-tree.ts'
import { brief, plural } from '../../base/text.ts'
import type { ProgramAnswer, SessionEvent, SessionEvents, TurnEnd } from '../../seams/events.ts'
import type { Usage } from '../../seams/llm.ts'
import type { CallRecord } from '../../seams/records.ts'
import { lastLinesOf } from './results.ts'
import { addUsage, describeTurn, isUnpriced, noUsage, type TurnSummary, TurnTally } from './turn-summary.ts'

export interface AssistantMessage {
  kind: 'assistant'
  seq: number
  text: string
  reasoning: string
  /** The JSON of the calls that are being written. Empty once the reply is whole. */
  drafts: string[]
  done: boolean
  /** Set if the text is the answer of a program, and not the model's own words. */
  answer?: ProgramAnswer
}

export type Item =
  | { kind: 'user'; seq: number; text: string; source: string; images: number }
  | AssistantMessage
  | { kind: 'call'; seq: number; record: CallRecord }
  | { kind: 'notice'; seq: number; text: string; failure: boolean }
  | { kind: 'summary'; seq: number; text: string; summary: TurnSummary }

/** A session as a person sees it. Every view feeds it the log's events, live or not, and draws the items. */
export class Transcript {
  readonly items: Item[] = []
  readonly calls = new CallTree()
  readonly usage = noUsage()
  /** How many requests went to a model with no prices, and so are missing from the cost. */
  unpriced = 0
  /** The size of the latest request and its reply. */
  contextTokens = 0
  lastEnd: TurnEnd | undefined
  #turn: TurnTally | undefined
  #assistant: AssistantMessage | undefined
  readonly #itemOfCall = new Map<number, Item>()

  constructor(events: Iterable<SessionEvent> = []) {
    for (const event of events) this.add(event)
  }

  /** Returns the item that the event added or changed. */
  add(event: SessionEvent): Item | undefined {
    if (event.type === 'turn/start') this.#turn = new TurnTally()
    this.#turn?.add(event)
    const record = this.calls.add(event)
    if (!record) return this.#addHistory(event)
    const known = this.#itemOfCall.get(record.id) ?? this.#itemOfCall.get(record.call.parent ?? 0)
    const item = known ?? this.#push({ kind: 'call', seq: event.seq, record })
    this.#itemOfCall.set(record.id, item)
    return item
  }

  #addHistory({ seq, type, data }: SessionEvent): Item | undefined {
    const notice = (text: string, failure = false): Item => this.#push({ kind: 'notice', seq, text, failure })
    switch (type) {
      case 'turn/end':
        this.lastEnd = data
        this.#endBrokenReply()
        if (data.reason !== 'done') notice(data.message ?? `The turn was ${data.reason}.`, data.reason !== 'cancelled')
        return this.#summarise(seq)
      case 'user/message':
        if (data.briefing) return undefined
        return this.#push({
          kind: 'user',
          seq,
          text: data.text,
          source: data.source ?? 'user',
          images: data.images?.length ?? 0,
        })
      case 'request/retry':
        this.#endBrokenReply()
        return notice(`${data.message} Retrying in ${(data.delayMs / 1000).toFixed(1)} s (attempt ${data.attempt}).`)
      case 'assistant/chunk': {
        const assistant = this.#currentAssistant(seq)
        if (data.kind === 'args')
          assistant.drafts[data.index ?? 0] = (assistant.drafts[data.index ?? 0] ?? '') + data.text
        else assistant[data.kind] += data.text
        return assistant
      }
      case 'assistant/message': {
        const assistant = Object.assign(this.#currentAssistant(seq), {
          text: data.text,
          reasoning: data.reasoning,
          drafts: [],
          done: true,
        })
        this.#assistant = undefined
        if (data.usage) this.contextTokens = data.usage.inputTokens + data.usage.outputTokens
        this.#addUsage(data.usage)
        return assistant
      }
      case 'tool/message': {
        const { answer } = data
        if (!answer) return undefined
        return this.#push({ kind: 'assistant', seq, text: answer.text, reasoning: '', drafts: [], done: true, answer })
      }
      case 'job/end':
        // A job with no exit code was stopped, by the user, the model or the end of the session.
        return data.exitCode ? notice(describeFailedJob(data), true) : undefined
      case 'usage/extra':
        return void this.#addUsage(data.usage)
      case 'context/omit':
        this.#endBrokenReply()
        return notice(data.notice)
      case 'context/shorten':
        return notice('Old results were shortened to make room.')
      case 'context/summary':
        this.contextTokens = 0
        return notice('The conversation so far was summarised to make room.')
      case 'undo':
        return notice(`Undone: ${plural(data.restored.length, 'file')} restored, ${data.removed.length} removed.`)
      case 'redo':
        return notice(`Redone: ${plural(data.restored.length, 'file')} restored, ${data.removed.length} removed.`)
      case 'step/start':
        this.#endBrokenReply()
        return undefined
      default:
        return undefined
    }
  }

  #addUsage(usage: Usage | undefined): void {
    addUsage(this.usage, usage)
    if (isUnpriced(usage)) this.unpriced++
  }

  #summarise(seq: number): Item | undefined {
    const summary = this.#turn?.summary(this.calls.byId)
    this.#turn = undefined
    if (!summary || summary.requests + summary.files.length === 0) return undefined
    return this.#push({ kind: 'summary', seq, text: describeTurn(summary), summary })
  }

  #currentAssistant(seq: number): AssistantMessage {
    this.#assistant ??= this.#push({ kind: 'assistant', seq, text: '', reasoning: '', drafts: [], done: false })
    return this.#assistant
  }

  /** A reply that broke off keeps its words, and loses its half-written calls. */
  #endBrokenReply(): void {
    if (this.#assistant) Object.assign(this.#assistant, { drafts: [], done: true })
    this.#assistant = undefined
  }

  #push<Added extends Item>(item: Added): Added {
    this.items.push(item)
    return item
  }
}

function describeFailedJob({ id, command, exitCode, output }: SessionEvents['job/end']): string {
  return [`${id} ended with exit ${exitCode}: ${brief(command, 80)}`, ...lastLinesOf(output)].join('\n')
}
