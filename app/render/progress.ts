// What a one-shot task shows on stderr while it works. Lines are only ever added, so it reads the same in a CI log.
import { sourceOf, textsOf } from '../../base/call-tree.ts'
import { runCodeName } from '../../base/calls.ts'
import { brief, plural } from '../../base/text.ts'
import type { SessionEvent } from '../../seams/events.ts'
import type { CallRecord } from '../../seams/records.ts'
import type { SessionController } from '../../session/controller.ts'
import { answerOf, callOf, descriptionOf, duration } from '../../session/views/audit.ts'
import { lastLinesOf, resultText } from '../../session/views/results.ts'
import { Transcript } from '../../session/views/transcript.ts'
import { callLine, indent, margin, sourceLines, textLines, verdictOf } from './pieces.ts'
import { type Paint, painter } from './style.ts'
import { showToolProgress } from './tool-progress.ts'

/** How many calls of one line are shown before the rest are only counted. */
const shownPerLine = 5
const resultChars = 600
const tickMs = 1000
const tailLines = 5

export function showProgress(session: SessionController): void {
  const progress = new Progress(session)
  session.onEvent((event) => progress.add(event))
  showToolProgress(session.harness)
  session.harness.ctx.effect(() => {
    const timer = setInterval(() => progress.tick(), tickMs).unref()
    return () => clearInterval(timer)
  })
}

class Progress {
  readonly #session: SessionController
  readonly #paint: Paint = painter(process.stderr)
  readonly #mask: (text: string) => string
  readonly #transcript = new Transcript()
  readonly #counts = new Map<string, number>()
  /** The last lines that were shown of each running command. */
  readonly #tails = new Map<string, string[]>()
  /** Their results are dropped once shown, and then no longer tell that they failed. */
  readonly #failedCommands = new WeakSet<CallRecord>()
  #announcedWait = { since: 0, nextMs: 0 }

  constructor(session: SessionController) {
    this.#session = session
    this.#mask = session.harness.service('secrets').mask
    if (session.status().planning)
      this.#say(this.#paint('Plan mode is on: nothing changes until a plan is approved.', 'yellow'))
  }

  add(event: SessionEvent): void {
    const { type, data } = event
    if (/^store\/|^program\/(wake|clock)/.test(type)) return
    const paint = this.#paint
    const item = this.#transcript.add(type === 'tool/result' ? { ...event, data: { ...data } } : event)
    const record = this.#transcript.calls.byId.get(type === 'tool/call' ? event.seq : 'call' in data ? data.call : 0)
    if (record?.call.tool === runCodeName && type === 'tool/call') this.#showSource(record)
    else if (record && type === 'tool/result') this.#showResult(record)
    else if (type === 'assistant/message' && data.calls.length > 0 && data.text.trim())
      this.#say(paint(data.text.trim()))
    else if (type === 'tool/message' && data.answer) this.#say(paint("The program's answer ends the turn.", 'dim'))
    else if (type === 'plan/mode' && !data.on) this.#say(paint('Plan mode is off.', 'yellow'))
    else if (item?.kind === 'notice') this.#say(paint(item.text, 'yellow'))
    else if (item?.kind === 'summary') this.#say(paint(item.text, 'dim'))
  }

  /** Shows the newest output of a command that takes a while, and what any other long wait is for. */
  tick(): void {
    const { wait, running, questions } = this.#session.status()
    if (!wait || wait.what === 'your approval' || wait.what === 'ask_user' || questions.length > 0) return
    for (const { id, kind, since, tail } of running) {
      if (kind !== 'command' || Date.now() - since < tickMs || tail === '') continue
      const lines = tail.split('\n')
      const fresh = lines.slice(lines.lastIndexOf(this.#tails.get(id)?.at(-1) ?? '\0') + 1).slice(-tailLines)
      this.#tails.set(id, lines)
      this.#sayUnder(fresh.map((line) => line.slice(0, 300).toWellFormed()))
    }
    if (wait.since !== this.#announcedWait.since) this.#announcedWait = { since: wait.since, nextMs: 5000 }
    const waitedMs = Date.now() - wait.since
    if (waitedMs < this.#announcedWait.nextMs) return
    this.#announcedWait.nextMs = Math.min(waitedMs * 2, waitedMs + 60_000)
    this.#say(this.#paint(`${margin}Waiting for ${wait.what} (${Math.round(waitedMs / 1000)} s)`, 'dim'))
  }

  #showSource(record: CallRecord): void {
    const paint = this.#paint
    const title = paint(`▶ ${brief(descriptionOf(record) ?? 'Program', 100)}`, 'bold')
    this.#say([title, ...sourceLines(sourceOf(record), paint), ...textLines(textsOf(record), paint)].join('\n'))
  }

  #showResult(record: CallRecord): void {
    if (record.call.tool === runCodeName) this.#showProgramEnd(record)
    else this.#showCall(record)
    // A result has been shown, and need not stay in memory.
    if (record.result) record.result.data.value = undefined
    if (record.program) record.program.logs = []
  }

  #showCall(record: CallRecord): void {
    const paint = this.#paint
    const call = callOf({ ...record, children: [] })
    if (call.failure) this.#failedCommands.add(record)
    const { parent, line } = record.call
    const key = `${parent} ${line} ${call.status} ${call.failure}`
    const count = (this.#counts.get(key) ?? 0) + 1
    this.#counts.set(key, count)
    const place = margin + paint(line ? `line ${line}`.padEnd(8) : '', 'dim')
    if (count > shownPerLine && parent !== undefined) {
      if (count === shownPerLine + 1 || count % 5000 === 0)
        this.#say(place + paint(`… ${plural(count, 'call')} so far`, 'dim'))
      return
    }
    this.#say(place + callLine(call, paint))
    if (call.failure)
      this.#sayUnder([...lastLinesOf(call.result), `All of its output: dsh audit ${this.#session.id} --all`])
    else if (call.result !== undefined && (parent === undefined || call.tool === 'ask_user'))
      this.#sayUnder([resultText(call.result, resultChars)])
  }

  #showProgramEnd(record: CallRecord): void {
    const paint = this.#paint
    const { program, result, children, time } = record
    const verdict = verdictOf(record, children.filter((child) => this.#failedCommands.has(child)).length, paint)
    const error = program?.end?.error ?? result?.data.error
    const produced = [program?.logs.join('\n') || undefined, program?.end?.value]
    this.#sayUnder(produced.flatMap((value) => (value === undefined ? [] : resultText(value, resultChars))))
    const facts = paint(`· ${plural(children.length, 'call')}, ${duration((result?.time ?? 0) - time)}`, 'dim')
    const why = error ? ` ${paint(brief(error.message, 300))}` : ''
    this.#say(`${margin}${verdict} ${facts}${why}\n`)
    const { heldBack } = answerOf(record)
    if (heldBack) this.#say(paint(`Its answer was held back, because ${brief(heldBack, 300)}\n`, 'yellow'))
    this.#counts.clear()
  }

  #sayUnder(texts: string[]): void {
    if (texts.length > 0)
      this.#say(
        indent(
          texts.map((text) => this.#paint(text, 'dim')),
          `${margin}  `,
        ).join('\n'),
      )
  }

  #say(text: string): void {
    process.stderr.write(`${this.#mask(text)}\n`)
  }
}
