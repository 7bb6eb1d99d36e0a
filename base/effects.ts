import type { Json } from '../seams/json.ts'
import type { CallRecord } from '../seams/records.ts'
import { argsOf, walk } from './call-tree.ts'
import { isObject } from './json.ts'
import { brief, plural } from './text.ts'

export function describeCall(tool: string, args: Json): string {
  return `${tool}(${JSON.stringify(args)})`
}

const listedEffects = 40

/** Tells a model what these calls, and the calls under them, have changed. */
export function describeEffects(calls: CallRecord[]): string {
  const done = [...walk(calls)].filter((record) => {
    const { start, result } = record
    const kind = start?.data.effects
    return kind === 'files'
      ? writtenPath(record) !== undefined && result?.data.status !== 'error'
      : kind === 'shell' || kind === 'other'
  })
  const delegated = [...walk(calls)].filter((record) => record.session !== undefined)
  const all = [...done, ...delegated].sort((a, b) => a.id - b.id)
  if (all.length === 0) return 'No effects have happened.'
  const lines = all.map(describeEffect)
  const hidden = all.slice(listedEffects - 10, -10)
  if (all.length > listedEffects) {
    const tools = [...new Set(hidden.map(({ call }) => call.tool))].join(', ')
    lines.splice(listedEffects - 10, hidden.length, `- … ${plural(hidden.length, 'more call')} of ${tools} …`)
  }
  return `Effects that have already happened (${all.length}). Do not repeat them:\n${lines.join('\n')}`
}

function describeEffect(record: CallRecord): string {
  const { call, result } = record
  const path = writtenPath(record)
  const what = path ? `${call.tool} ${path}` : brief(describeCall(call.tool, argsOf(record)), 160)
  const value = result?.data.value
  const exitCode = record.start?.data.effects === 'shell' && isObject(value) ? value.exitCode : undefined
  const ending = typeof exitCode === 'number' && exitCode !== 0 ? ` (exit ${exitCode})` : ''
  const doubt = result?.data.status === 'error' ? ' (failed, perhaps partway)' : ' (outcome unknown)'
  return `- ${call.line === undefined ? '' : `line ${call.line}: `}${what}${result?.data.status === 'ok' ? ending : doubt}`
}

/** A write to the session's private /tmp logs no change, because there is nothing to undo, but it has happened. */
function writtenPath({ start, changes, result }: CallRecord): string | undefined {
  if (changes[0]) return changes[0].path
  const value = result?.data.value
  const path = start?.data.effects === 'files' && isObject(value) ? value.path : undefined
  return typeof path === 'string' && path.startsWith('/tmp/') ? path : undefined
}
