// Which mode and model a stored session goes on with. Rights never widen in silence.
import { lastOf } from '../base/events.ts'
import { isWider, narrowest } from '../base/modes.ts'
import { type Mode, modes } from '../seams/agent.ts'
import type { SessionEvent, SessionEvents } from '../seams/events.ts'
import type { SessionHeader } from '../seams/session.ts'

export type LoggedMode = SessionEvents['session/mode']

/** The mode that a session had after these events. Nothing if the log does not show it. */
export function lastMode(header: SessionHeader, events: readonly SessionEvent[]): LoggedMode | undefined {
  const mode = header.mode ?? modeOfLastDecision(events)
  return lastOf(events, 'session/mode')?.data ?? (mode && { mode })
}

/** A log with no mode in its header still names the mode in each decision that a mode made. */
function modeOfLastDecision(events: readonly SessionEvent[]): Mode | undefined {
  // Plan mode is read-only whatever the session's own mode is, and it is restored from its own events.
  if (lastOf(events, 'plan/mode')?.data.on) return undefined
  for (const { type, data } of events.toReversed()) {
    const by = type === 'tool/start' || type === 'tool/result' ? data.decision?.by : undefined
    const mode = modes.find((known) => by === `mode ${known}`)
    if (mode) return mode
  }
  return undefined
}

/** The mode in which the work that was cut off was running. A mode that was chosen after the crash does not count. */
export function modeOfCutOffWork(header: SessionHeader, events: readonly SessionEvent[]): Mode | undefined {
  const lastWork = events.findLastIndex(({ type }) => !/^(session|inbox|plan)\//.test(type))
  return lastMode(header, events.slice(0, lastWork + 1))?.mode
}

/**
 * `configured` is what the flags and the configuration give. With `overrides` it wins, as it does for a new task on the
 * command line. Otherwise the session keeps its own mode. `warning` is for the user.
 */
export function modeToGoOnWith(
  last: LoggedMode | undefined,
  configured: Mode,
  overrides: boolean,
): LoggedMode & { warning?: string } {
  if (!last) return { mode: configured }
  if (last.mode === configured) return last
  if (overrides) {
    const warning = `This session was in mode ${last.mode}, and goes on in the wider mode ${configured}. To keep it as it was, pass --mode ${last.mode}.`
    return { mode: configured, ...(isWider(configured, last.mode) && { warning }) }
  }
  if (last.mode === 'full-access')
    return { mode: configured, warning: `This session goes on in mode ${configured}: full-access must be given again.` }
  return last.chosen ? last : { mode: narrowest(last.mode, configured) }
}

/** The model that a session used or was given last, from its newest events of these two types. */
export function lastModel(
  picked: SessionEvent<'session/model'> | undefined,
  used: SessionEvent<'request/settings'> | undefined,
): { model: string; chosen: boolean } | undefined {
  const isPickNewer = (picked?.seq ?? 0) > (used?.seq ?? 0)
  const model = isPickNewer ? picked?.data.model : (used?.data.sessionModel ?? used?.data.model)
  return model === undefined ? undefined : { model, chosen: model === picked?.data.model }
}

/** A flag wins, unless it is only a default, as that of `dsh web` is, and the user picked a model in the session. */
export function modelToGoOnWith(
  last: ReturnType<typeof lastModel>,
  flag: string | undefined,
  flagIsDefault: boolean,
): string | undefined {
  return flagIsDefault && last?.chosen ? last.model : (flag ?? last?.model)
}
