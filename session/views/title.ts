import { brief } from '../../base/text.ts'
import type { SessionHeader } from '../../seams/session.ts'
import { foldAttachedFiles } from './attached-files.ts'
import type { Item, Transcript } from './transcript.ts'

/** For a fork that the user made, the last event that was copied from its original. */
export function forkPointOf({ forkedFrom, parent }: SessionHeader): number | undefined {
  return parent ? undefined : forkedFrom?.seq
}

/** A session is named for its first message or call. A fork is named for the first message of its own. */
export function titleOf({ items }: Transcript, forkPoint: number | undefined): string {
  if (forkPoint === undefined) return firstWords(items)
  const own = items.find((item) => item.kind === 'user' && item.source === 'user' && item.seq > forkPoint)
  return own?.kind === 'user' ? `${brief(foldAttachedFiles(own.text), 60)} (fork)` : `Fork of: ${firstWords(items)}`
}

function firstWords(items: Item[]): string {
  const first = items.find((item) => item.kind === 'call' || (item.kind === 'user' && item.source !== 'notice'))
  if (first?.kind !== 'call') return brief(foldAttachedFiles(first?.text ?? ''), 70)
  const { tool, args } = first.record.call
  const { description, code, command } = args as { description?: unknown; code?: unknown; command?: unknown }
  return brief(String(description ?? code ?? (typeof command === 'string' ? `!${command}` : tool)), 70)
}
