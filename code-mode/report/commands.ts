// The commands and jobs that ended during a program, and how the report lists those that failed.
import { argsOf, walk } from '../../base/call-tree.ts'
import { allOf } from '../../base/events.ts'
import { isObject } from '../../base/json.ts'
import { fencedSection, joinSections } from '../../base/report/sections.ts'
import { cleanCommandOutput } from '../../base/report/terminal-text.ts'
import { brief, plural } from '../../base/text.ts'
import type { SessionEvent, SessionEvents } from '../../seams/events.ts'
import type { CallRecord } from '../../seams/records.ts'

export interface EndedCommand {
  /** The number of the event at which it ended. */
  seq: number
  /** The call that ran or started it. */
  call: number
  job?: string
  line?: number
  command: string
  workdir?: string
  /** How it failed, such as `exit 1`. Nothing if it succeeded. */
  failure?: string
  output(): { stdout: string; stderr: string }
}

const listedCommands = 100
/** The room for output is shared as if there were no more commands than this, so that the first get enough of it. */
const maxShares = 8
const lastLines = 20
const lastChars = 1500

/** In the order in which they ended. `events` are those since the program's call. */
export function endedCommands(
  program: CallRecord,
  events: SessionEvent[],
  jobEnds: SessionEvent<'job/end'>[],
): EndedCommand[] {
  const pipelines = new Map(allOf(events, 'shell/pipeline').map(({ data }) => [data.call, data.failure]))
  const commands = program.children.flatMap((top) =>
    [...walk([top])].flatMap((record) => commandOf(record, top.call.line, pipelines.get(record.id)) ?? []),
  )
  const jobs = jobEnds.map(({ seq, data }) => jobOf(seq, data, data.startedBy > program.id))
  return [...commands, ...jobs].sort((a, b) => a.seq - b.seq)
}

function commandOf(record: CallRecord, line?: number, pipeline?: number | 'unknown'): EndedCommand | undefined {
  const { id, start, result } = record
  const args = argsOf(record)
  if (start?.data.effects !== 'shell' || !result || !isObject(args) || typeof args.command !== 'string')
    return undefined
  const { value } = result.data
  if (!isObject(value) || !('exitCode' in value)) return undefined
  return {
    seq: result.seq,
    call: id,
    line,
    command: args.command,
    workdir: typeof args.workdir === 'string' ? args.workdir : undefined,
    failure: value.timedOut ? 'timed out' : failureOf(value.exitCode as number | null, pipeline),
    output: () => ({ stdout: String(value.stdout ?? ''), stderr: String(value.stderr ?? '') }),
  }
}

function jobOf(seq: number, end: SessionEvents['job/end'], isOwn: boolean): EndedCommand {
  const { id, startedBy, line, command, workdir, exitCode, pipeline, output = { stdout: '', stderr: '' } } = end
  const failure = failureOf(exitCode, pipeline)
  return {
    seq,
    call: startedBy,
    job: id,
    line: isOwn ? line : undefined,
    command,
    workdir,
    failure,
    output: () => output,
  }
}

function failureOf(exitCode: number | null, pipeline: number | 'unknown' | undefined): string | undefined {
  if (exitCode === null) return 'ended by a signal'
  if (exitCode !== 0) return `exit ${exitCode}`
  if (pipeline === 'unknown') return 'exit 0, but its own trap or exec hid how its pipeline ended'
  return pipeline === undefined ? undefined : `exit ${pipeline} inside its pipeline`
}

export function describeCommand({ job, line, command, failure }: EndedCommand): string {
  const place = [line !== undefined && `line ${line}`, job].filter(Boolean).join(', ')
  return `${place}: ${brief(command, 160)} (${failure})`
}

/** Lists the commands that failed. Output that is in `shown` already is not repeated. */
export function listFailures(failed: EndedCommand[], shown: string, room: number): string {
  let left = room
  const names: string[] = []
  for (const command of failed.slice(0, listedCommands)) {
    if (left <= 0) break
    const name = `- ${describeCommand(command)}`
    names.push(name)
    left -= name.length
  }
  // Output gets a part of the room even if the names alone would fill it.
  left = Math.max(left, room / 4)
  const entries = names.map((name, index) => {
    const share = Math.min(lastChars, left / 2 / Math.min(names.length - index, maxShares))
    const output = left > 0 ? outputOf(failed[index] as EndedCommand, shown, share) : ''
    left -= output.length
    return name + output
  })
  const rest = failed.slice(entries.length)
  const kinds = [...new Set(rest.map(({ line, failure }) => `line ${line ?? '?'}, ${failure}`))].join('; ')
  if (rest.length > 0) entries.push(`- and ${plural(rest.length, 'more command')}: ${brief(kinds, 300)}`)
  return `Commands that failed (${failed.length}):\n${entries.join('\n')}`
}

function outputOf(command: EndedCommand, shown: string, chars: number): string {
  const streams = Object.entries(command.output()).map(([name, raw]) => {
    const whole = cleanCommandOutput(raw.slice(-100_000)).trimEnd()
    const end = whole.split('\n').slice(-lastLines).join('\n').slice(-Math.max(80, chars)).toWellFormed()
    if (end === '' || (end.length > 40 && shown.includes(end))) return ''
    const more = command.job ? '' : ` (all: tools.read_output({ id: "${command.call}" }))`
    const heading = end.length < whole.length ? `End of ${name}${more}` : name
    return joinSections([fencedSection(`\n${heading}:\n`, end)])
  })
  return streams.join('')
}
