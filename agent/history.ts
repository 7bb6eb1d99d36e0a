import { lastOf } from '../base/events.ts'
import { isObject } from '../base/json.ts'
import { asText, mendReply } from '../base/replies.ts'
import { cutMiddle } from '../base/text.ts'
import { DshError } from '../kernel/index.ts'
import type { SessionEvent } from '../seams/events.ts'
import type { JsonObject } from '../seams/json.ts'
import type { Image, Message, ModelRequest, RequestSettings } from '../seams/llm.ts'
import { applyOmissions } from './omissions.ts'

/** The request that a log stands for. Nothing else may be sent to a model. */
export function deriveRequest(history: readonly SessionEvent[]): ModelRequest {
  const settings = lastOf(history, 'request/settings')?.data
  const system = lastOf(history, 'request/system')?.data.text
  if (!settings || system === undefined) {
    throw new DshError(
      'request-unlogged',
      'The log has no system prompt or no settings, so there is no request to send.',
    )
  }
  return { ...settings, system: system.toWellFormed(), messages: deriveMessages(history, settings) }
}

export function deriveMessages(
  logged: readonly SessionEvent[],
  settings: Pick<RequestSettings, 'model' | 'vision'>,
): Message[] {
  const history = applyOmissions(logged)
  const summary = lastOf(history, 'context/summary')
  const events = history.slice(history.findLastIndex(({ seq }) => seq < (summary?.data.before ?? 0)) + 1)
  const shorten = lastOf(events, 'context/shorten')
  const omit = lastOf(events, 'context/omit')
  const restart = Math.max(summary?.seq ?? 0, shorten?.seq ?? 0, omit?.seq ?? 0, toolsChangedAt(events))
  const messages: Message[] = summary ? [{ role: 'user', text: summary.data.text.toWellFormed() }] : []
  const show = (text: string, images?: Image[]): { text: string; images?: Image[] } => {
    if (!images?.length) return { text: text.toWellFormed() }
    if (settings.vision) return { text: text.toWellFormed(), images }
    return {
      text: `${text.toWellFormed()}${images.map(({ mediaType }) => `\n[An image (${mediaType}) is here, which this model cannot see.]`).join('')}`,
    }
  }
  for (const { seq, type, data } of events) {
    if (type === 'user/message') messages.push({ role: 'user', ...show(data.text, data.images) })
    if (type === 'tool/message') {
      const old = shorten && seq < shorten.data.before
      const gap = (): string => `[Old output, shortened. The whole: tools.read_output({ id: "${data.id}" })]`
      const shown = old ? show(cutMiddle(data.text, shorten.data.length, gap)) : show(data.text, data.images)
      messages.push({ role: 'tool', callId: asText(data.modelCallId), isError: data.isError, ...shown })
      // To the model, its program's answer is its own last word in that turn, as every protocol expects.
      if (data.answer) messages.push({ role: 'assistant', text: data.answer.text, reasoning: '', calls: [] })
    }
    const reply = type === 'assistant/message' && mendReply(data)
    if (reply && (reply.text.trim() !== '' || reply.calls.length > 0)) {
      const calls = reply.calls.map((call) => ({
        ...call,
        args: parseCallArgs(call.args) && call.args.trim() ? call.args.toWellFormed() : '{}',
      }))
      const whole = calls.every(
        (call, index) => call.args === reply.calls[index]?.args || !reply.calls[index]?.args.trim(),
      )
      const own = reply.model === settings.model && whole && reply.opaque !== undefined
      messages.push({
        role: 'assistant',
        text: reply.text.toWellFormed(),
        reasoning: reply.reasoning.toWellFormed(),
        calls,
        ...(own && { opaque: reply.opaque }),
        ...(seq < restart && { stale: true }),
      })
    }
  }
  return withEveryAnswer(messages)
}

function toolsChangedAt(events: readonly SessionEvent[]): number {
  let seq = 0
  let tools = ''
  for (const event of events) {
    if (event.type !== 'request/settings') continue
    const now = JSON.stringify(event.data.tools)
    if (now !== tools) seq = event.seq
    tools = now
  }
  return seq
}

/** Every API wants each call answered straight after it, whatever was logged in between. */
function withEveryAnswer(messages: Message[]): Message[] {
  const ordered: Message[] = []
  for (const [index, message] of messages.entries()) {
    if (message.role !== 'tool') ordered.push(message)
    if (message.role !== 'assistant') continue
    const answers = new Map<string, Message>()
    for (let at = index + 1, next = messages[at]; next && next.role !== 'assistant'; next = messages[++at]) {
      if (next.role === 'tool') answers.set(next.callId, next)
    }
    for (const { id } of message.calls) {
      ordered.push(
        answers.get(id) ?? {
          role: 'tool',
          callId: id,
          isError: true,
          text: 'The call was interrupted: outcome unknown.',
        },
      )
    }
  }
  return ordered
}

/** Nothing if the text is not a JSON object. A call without arguments may come as no text at all. */
export function parseCallArgs(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text.trim() || '{}')
    return isObject(value) ? value : undefined
  } catch {
    return undefined
  }
}
