import { sourceOf } from '../../base/call-tree.ts'
import { runCodeName } from '../../base/calls.ts'
import { messageOf } from '../../kernel/index.ts'
import type { SessionEvent } from '../../seams/events.ts'
import type { Usage } from '../../seams/llm.ts'
import type { SessionEntry, Sessions } from '../../seams/session.ts'
import { findUnfinished, isCutOff } from '../unfinished.ts'
import { programStatus } from './audit.ts'
import { forkPointOf, titleOf } from './title.ts'
import { Transcript } from './transcript.ts'

export interface SessionSummary {
  id: string
  title: string
  cwd: string
  updatedAt: number
  /** `running`, `interrupted`, `damaged`, or how its last turn or program ended. */
  status: string
  tokens: number
  usage?: Usage
  parent?: string
  dryRun?: boolean
}

/** With `search`, nothing unless the session's messages, programs or output hold that text. */
export function summariseSession(
  sessions: Sessions,
  { header, updatedAt, live }: SessionEntry,
  search = '',
): SessionSummary | undefined {
  const base = { id: header.id, cwd: header.cwd, updatedAt, parent: header.parent?.session, dryRun: header.dryRun }
  try {
    const { events } = sessions.read(header.id)
    const transcript = new Transcript(events)
    if (search && !holds(transcript, search.toLowerCase())) return undefined
    const { usage } = transcript
    return {
      ...base,
      title: titleOf(transcript, forkPointOf(header)),
      status: live ? 'running' : statusOf(transcript, events),
      tokens: usage.inputTokens + usage.outputTokens,
      usage,
    }
  } catch (error) {
    return search ? undefined : { ...base, title: messageOf(error), status: 'damaged', tokens: 0 }
  }
}

function statusOf({ lastEnd, items }: Transcript, events: SessionEvent[]): string {
  const last = items.findLast((item) => item.kind !== 'notice' && item.kind !== 'summary')
  if (isCutOff(findUnfinished(events))) return 'interrupted'
  // dsh also makes calls of its own, such as the one that hands in an answer as the result. Those are no programs.
  const isUsersProgram =
    last?.kind === 'call' && last.record.call.tool === runCodeName && last.record.call.modelCallId === undefined
  return isUsersProgram ? programStatus(last.record) : (lastEnd?.reason ?? 'ok')
}

function holds({ items }: Transcript, wanted: string): boolean {
  return items.some((item) => {
    if (item.kind === 'summary') return false
    if (item.kind !== 'call') return item.text.toLowerCase().includes(wanted)
    const { call, program } = item.record
    const texts = [sourceOf(item.record), ...(program?.logs ?? [])]
    const json = JSON.stringify([call.args, program?.end?.value]).toLowerCase()
    return (
      json.includes(JSON.stringify(wanted).slice(1, -1)) || texts.some((text) => text.toLowerCase().includes(wanted))
    )
  })
}

export function age(time: number): string {
  const minutes = Math.max(0, Math.floor((Date.now() - time) / 60_000))
  if (minutes < 60) return minutes === 0 ? 'just now' : `${minutes} min ago`
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`
}
