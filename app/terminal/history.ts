import { belongsTo } from '../../base/sessions.ts'
import type { Harness } from '../../seams/harness.ts'
import { plain } from '../render/plain.ts'

const recentSessions = 10

/** What the user sent in this workspace's latest sessions, oldest first. */
export function pastInputs(harness: Harness): string[] {
  const sessions = harness.service('sessions')
  const own = sessions.list().filter(({ header }) => belongsTo(header, harness.environment) && !header.parent)
  return own
    .slice(0, recentSessions)
    .reverse()
    .flatMap(({ header }) => {
      try {
        // Finding that a log has no message is cheap, and decoding a program's calls is not.
        return sessions.last(header.id, 'user/message') ? sessions.read(header.id).events : []
      } catch {
        return []
      }
    })
    .flatMap(({ type, data }) =>
      type === 'user/message' && (data.source ?? 'user') === 'user' ? [plain(data.text)] : [],
    )
}
