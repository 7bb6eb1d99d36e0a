import { belongsTo } from '../../../base/sessions.ts'
import { plural } from '../../../base/text.ts'
import { deleteSandboxesOf } from '../../../presets/remote.ts'
import type { Harness } from '../../../seams/harness.ts'
import type { Sessions } from '../../../seams/session.ts'
import { forkSession } from '../../../session/fork.ts'
import { describeRedo, describeUndo } from '../../../session/undo.ts'
import { age, type SessionSummary, summariseSession } from '../../../session/views/summary.ts'
import { plain, plainJson } from '../../render/plain.ts'
import { painter, print, warn } from '../../render/style.ts'
import { type Flags, withLogs, withSession } from './shared.ts'

interface ListFlags extends Flags {
  all?: boolean
  search?: string
  limit: number
  delete?: string
  deleteOlderThan?: number
}

export function listSessions(words: string[], flags: ListFlags): Promise<number> {
  return withLogs(flags, (sessions, harness) => {
    const { environment } = harness
    const entries = sessions
      .list()
      .filter(({ header }) => flags.all || (belongsTo(header, environment) && !header.parent))
    const search = flags.search ?? words.join(' ')
    if (flags.delete !== undefined) return remove(harness, [sessions.resolve(flags.delete)], flags)
    if (flags.deleteOlderThan !== undefined) {
      const cutoff = Date.now() - flags.deleteOlderThan * 86_400_000
      const old = entries.filter(({ header, updatedAt, live }) => updatedAt <= cutoff && !live && !header.parent)
      const ids = old
        .filter((entry) => !search || summariseSession(sessions, entry, search))
        .map(({ header }) => header.id)
      return remove(harness, ids, flags)
    }
    const found: SessionSummary[] = []
    for (const entry of entries) {
      const summary = found.length < flags.limit ? summariseSession(sessions, entry, search) : undefined
      if (summary) found.push(summary)
    }
    if (flags.json) print(plainJson(found))
    else if (found.length > 0) print(table(found, sessions, flags))
    else
      warn(
        `No sessions${search && ` with "${search}"`}${flags.all ? '.' : ' in this workspace. --all looks in every one.'}`,
      )
    if (!flags.json && found.length === flags.limit && entries.length > flags.limit)
      warn(`These are the newest ${flags.limit}. --limit shows more.`)
    return 0
  })
}

function table(summaries: SessionSummary[], sessions: Sessions, { all }: ListFlags): string {
  const paint = painter(process.stdout)
  const row = (...[id = '', when = '', status = '', tokens = '', title = '']: string[]): string =>
    `${id.padEnd(12)}  ${when.padEnd(11)}  ${status.padEnd(11)}  ${tokens.padStart(9)}  ${title}`
  const where = (id: string, cwd: string): string => {
    const { remote, remoteId } = sessions.header(id)
    const place = remoteId ? `${remote}, sandbox ${remoteId}` : (remote ?? (all && cwd))
    return place ? `  (${place})` : ''
  }
  const rows = summaries.map(({ id, updatedAt, status, tokens, title, cwd, dryRun }) =>
    paint(
      row(
        id,
        age(updatedAt),
        status,
        tokens.toLocaleString('en-US'),
        `${dryRun ? '(dry run) ' : ''}${title}${where(id, cwd)}`,
      ),
    ),
  )
  return [paint(row('ID', 'AGE', 'STATUS', 'TOKENS', 'TITLE'), 'dim'), ...rows].join('\n')
}

async function remove(harness: Harness, ids: string[], { json }: Flags): Promise<number> {
  const sessions = harness.service('sessions')
  const doomed = new Set(ids)
  const all = sessions.list()
  try {
    for (const id of doomed) {
      sessions.remove(id)
      for (const { header } of all) if (header.parent?.session === id) doomed.add(header.id)
    }
  } finally {
    const headers = all.map(({ header }) => header).filter(({ id }) => doomed.has(id))
    await deleteSandboxesOf(harness, headers)
  }
  print(json ? plainJson({ deleted: [...doomed] }) : `Deleted ${plural(doomed.size, 'session')}.`)
  return 0
}

export function showLog(prefix: string | undefined, flags: Flags): Promise<number> {
  return withLogs(flags, (sessions) => {
    const { events } = sessions.read(sessions.resolve(prefix))
    for (let at = 0; at < events.length; at += 500)
      print(
        events
          .slice(at, at + 500)
          .map((event) => plainJson(event))
          .join('\n'),
      )
    return 0
  })
}

export function fork(prefix: string | undefined, flags: Flags & { turn?: number }): Promise<number> {
  return withLogs(flags, (sessions) => {
    const session = forkSession(sessions, sessions.resolve(prefix), flags.turn)
    print(flags.json ? plainJson({ session }) : session)
    if (!flags.json) warn(`To go on from there: dsh --resume ${session} "a task"`)
    return 0
  })
}

/** All that undo and redo need. */
const revertRows = ['secrets', 'sessions', 'agents', 'subprocess', 'fs', 'snapshots']

export function undoSession(prefix: string | undefined, flags: Flags & { force?: boolean }): Promise<number> {
  return withSession({ ...flags, stored: { prefix }, only: revertRows }, async (session) => {
    const undone = await session.undo({ force: flags.force })
    const whole = { session: session.id, restored: [], removed: [], remaining: [], ...undone }
    print(flags.json ? plainJson(whole) : plain(describeUndo(undone)))
    return 0
  })
}

export function redoSession(prefix: string | undefined, flags: Flags & { force?: boolean }): Promise<number> {
  return withSession({ ...flags, stored: { prefix }, only: revertRows }, async (session) => {
    const redone = await session.redo({ force: flags.force })
    const whole = { session: session.id, restored: [], removed: [], remaining: [], ...redone }
    print(flags.json ? plainJson(whole) : plain(describeRedo(redone)))
    return 0
  })
}
