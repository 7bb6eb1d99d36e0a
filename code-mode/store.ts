import { allOf } from '../base/events.ts'
import { perSession } from '../base/sessions.ts'
import type { Json } from '../seams/json.ts'

/** A session's `store`: each key's value, and the event that set it. */
export const storeOf = perSession((session) => {
  const entries = new Map<string, { seq: number; readonly value?: Json }>()
  for (const { seq, data } of allOf(session.read(), 'store/set')) {
    entries.set(data.key, {
      seq,
      get value() {
        return data.value
      },
    })
  }
  return entries
})
