// A provider that objects to one message refuses every later request too, and does not say which message it means.
// This plugin finds out by trial. It logs a `context/omit` event that leaves out the likeliest suspects, and has the
// request made again. If that is refused too, the next event puts them back and leaves out other suspects.
import { isDeepStrictEqual } from 'node:util'
import { allOf, lastOf } from '../base/events.ts'
import { maxImages } from '../base/image.ts'
import { ContentRefused } from '../base/model-errors.ts'
import { plural } from '../base/text.ts'
import { definePlugin } from '../kernel/index.ts'
import type { SessionEvent } from '../seams/events.ts'

type Events = readonly SessionEvent[]
type Omitted = Record<'messages' | 'images', number[]>

export default definePlugin({
  name: 'refusals',
  apply(ctx) {
    ctx.on('agent/request-failed', async ({ session }, error) => {
      if (!(error instanceof ContentRefused)) return undefined
      const step = lastOf(session.history, 'step/start')?.seq ?? 0
      const omissions = allOf(session.history, 'context/omit')
      const trials = omissions.filter(({ seq }) => seq > step).map(({ data }) => data)
      const settled: Omitted = omissions.findLast(({ seq }) => seq < step)?.data ?? { messages: [], images: [] }
      const list = error.objection === 'text' ? 'messages' : 'images'
      const visible = visibleMessages(session.history).filter(({ seq }) => !settled[list].includes(seq))

      for (const suspects of suspectsFor[error.objection](visible)) {
        const omitted = [...settled[list], ...suspects.map(({ seq }) => seq)]
        if (suspects.length === 0 || trials.some((trial) => isDeepStrictEqual(trial[list], omitted))) continue
        const what = list === 'images' ? plural(countImages(suspects), 'image') : nameMessages(suspects)
        const notice = `${error.message} Trying again without ${what}. The log keeps everything.`
        session.append('context/omit', { ...(trials.at(-1) ?? settled), [list]: omitted, notice })
        return true
      }
      const notice = 'Leaving messages out did not help, so they are back. Check the instructions, or change the model.'
      if (trials.length > 0) session.append('context/omit', { ...settled, notice })
      return undefined
    })
  },
})

/** The sets of messages to try leaving out, from the likeliest and smallest to the whole. */
const suspectsFor: Record<ContentRefused['objection'], (visible: Events) => Events[]> = {
  text(visible) {
    const fresh = sinceLastAccepted(visible)
    const latest = visible.findLast(isFromUser)
    return [
      allOf(fresh, 'tool/message'),
      fresh.filter((event) => !isFromUser(event)),
      fresh.filter((event) => event !== latest),
      fresh.filter(isFromUser),
      fresh,
      allOf(visible, 'tool/message'),
      visible.filter((event) => event !== latest),
      visible,
    ]
  },
  image: (visible) => [sinceLastAccepted(visible).filter(hasImages), visible.filter(hasImages)],
  'image-count'(visible) {
    const all = visible.filter(hasImages)
    const older = all.filter((_, index) => countImages(all.slice(index)) > maxImages)
    return [older, all.slice(0, -1), all]
  },
}

function visibleMessages(history: Events): Events {
  const summary = lastOf(history, 'context/summary')
  const messages = history.filter(({ seq, type }) => type.endsWith('/message') && seq >= (summary?.data.before ?? 0))
  return summary ? [summary, ...messages] : messages
}

/** All before the last reply was in a request that the provider accepted. */
function sinceLastAccepted(visible: Events): Events {
  const reply = lastOf(visible, 'assistant/message')?.seq ?? 0
  return visible.filter(({ seq }) => seq >= reply)
}

function isFromUser({ type, data }: SessionEvent): boolean {
  return type === 'user/message' && (data.source ?? 'user') === 'user'
}

function hasImages(event: SessionEvent): boolean {
  return countImages([event]) > 0
}

function countImages(events: Events): number {
  return events.flatMap(({ type, data }) =>
    type === 'user/message' || type === 'tool/message' ? (data.images ?? []) : [],
  ).length
}

function nameMessages(events: Events): string {
  if (events.every(({ type }) => type === 'tool/message')) return plural(events.length, 'tool result')
  const own = events.filter(isFromUser).length
  return `${plural(events.length, 'message')}${own > 0 ? ` (${own} from you)` : ''}`
}
