import { sourceOf, textsOf } from '../../base/call-tree.ts'
import { runCodeName } from '../../base/calls.ts'
import { brief, plural } from '../../base/text.ts'
import type { Context } from '../../kernel/index.ts'
import type { SessionEvent } from '../../seams/events.ts'
import type { CallRecord } from '../../seams/records.ts'
import type { Session } from '../../seams/session.ts'
import { answerOf, callOf, descriptionOf, duration, programStatus } from '../../session/views/audit.ts'
import { describeUsage, Transcript } from '../../session/views/transcript.ts'
import { callLine, margin, sourceLines, textLines } from './pieces.ts'
import { painter } from './style.ts'

/** How many calls of one line are shown before the rest are only counted. */
const shownPerLine = 5

/** Shows on stderr what a session does, as it happens. */
export function showProgress(ctx: Context, session: Session): void {
  const paint = painter(process.stderr)
  const say = (line: string): void => void process.stderr.write(`${line}\n`)
  const transcript = new Transcript()
  const counts = new Map<string, number>()

  function showCall(record: CallRecord): void {
    const { parent, line } = record.call
    const key = `${parent} ${line} ${record.result?.data.status}`
    const count = (counts.get(key) ?? 0) + 1
    counts.set(key, count)
    const place = paint(line ? `line ${line}`.padEnd(8) : '', 'dim')
    if (count <= shownPerLine || parent === undefined) say(`${margin}${place}${callLine(callOf(record), paint)}`)
    else if (count === shownPerLine + 1 || count % 5000 === 0)
      say(`${margin}${place}${paint(`… ${plural(count, 'call')} so far`, 'dim')}`)
  }

  function showProgram(record: CallRecord, type: SessionEvent['type']): void {
    if (type === 'tool/call')
      say(
        [
          paint(`▶ ${brief(descriptionOf(record) ?? 'Program', 100)}`, 'bold'),
          ...sourceLines(sourceOf(record), paint),
          ...textLines(textsOf(record), paint),
        ].join('\n'),
      )
    if (type !== 'tool/result') return
    const status = programStatus(record)
    const error = record.program?.end?.error ?? record.result?.data.error
    const facts = `${plural(record.children.length, 'call')}, ${duration((record.result?.time ?? 0) - record.time)}`
    say(
      `${margin}${paint(status, status === 'ok' ? 'green' : 'red')} ${paint(facts, 'dim')}${error ? ` ${paint(brief(error.message, 300))}` : ''}\n`,
    )
    const { heldBack } = answerOf(record)
    if (heldBack) say(paint(`Its answer was held back, because ${brief(heldBack, 300)}\n`, 'yellow'))
    counts.clear()
  }

  ctx.on('session/event', (event, from) => {
    if (from !== session) return
    const { type, data } = event
    // Results are not shown, and need not stay in memory.
    if (/^(file|store)\/|^program\/(wake|clock|output)/.test(type)) return
    const item = transcript.add(type === 'tool/result' ? { ...event, data: { ...data, value: undefined } } : event)
    const record = transcript.calls.byId.get(type === 'tool/call' ? event.seq : 'call' in data ? data.call : 0)
    if (record?.call.tool === runCodeName) showProgram(record, type)
    else if (record && type === 'tool/result') showCall(record)
    else if (type === 'assistant/message' && data.calls.length > 0 && data.text.trim()) say(paint(data.text.trim()))
    else if (type === 'tool/message' && data.answer) say(paint("The program's answer ends the turn.", 'dim'))
    else if (item?.kind === 'notice' && type !== 'turn/end') say(paint(item.text, 'yellow'))
    else if (type === 'turn/end' && transcript.usage.inputTokens > 0) say(paint(describeUsage(transcript.usage), 'dim'))
  })
}
