import { lastOf } from '../base/events.ts'
import { mendReply } from '../base/replies.ts'
import { plural } from '../base/text.ts'
import type { SessionEvent } from '../seams/events.ts'

const note =
  "[Notice from dsh] This message is left out, because the provider's content filter refused a request that held it. What it reported still happened. Do not bring the same text in again."

/** The history with a note in place of all that the last `context/omit` event leaves out. */
export function applyOmissions(history: readonly SessionEvent[]): readonly SessionEvent[] {
  const omitted = lastOf(history, 'context/omit')?.data
  if (!omitted) return history
  return history.map((event) => {
    if (omitted.messages.includes(event.seq)) return withoutContent(event)
    return omitted.images.includes(event.seq) ? withoutImages(event) : event
  })
}

function withoutContent(event: SessionEvent): SessionEvent {
  const { type, data } = event
  if (type === 'assistant/message') {
    // The calls keep their ids, which their results refer to.
    const calls = mendReply(data).calls.map((call) => ({ ...call, args: '{}' }))
    return { ...event, type, data: { ...data, text: note, reasoning: '', calls, opaque: undefined } }
  }
  if (type === 'tool/message')
    return { ...event, type, data: { ...data, text: note, images: [], answer: data.answer && { text: note } } }
  if (type === 'user/message') return { ...event, type, data: { ...data, text: note, images: [] } }
  return type === 'context/summary' ? { ...event, type, data: { ...data, text: note } } : event
}

function withoutImages(event: SessionEvent): SessionEvent {
  if (event.type !== 'user/message' && event.type !== 'tool/message') return event
  const { text, images = [] } = event.data
  const notice = `[Notice from dsh] Left out here: ${plural(images.length, 'image')}. The provider refused the number, size or form of the images in this conversation. Shrink or convert one before you look at it again.`
  return { ...event, data: { ...event.data, text: `${text}\n${notice}`, images: [] } } as SessionEvent
}
