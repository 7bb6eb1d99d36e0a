// A program or a direct call, as the chat shows it.

import { parse } from 'partial-json'
import type { ComponentChildren, VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { argsOf, neverMade, sourceOf, textsOf, walk } from '../../../../base/call-tree.ts'
import { runCodeName } from '../../../../base/calls.ts'
import { netChanges } from '../../../../base/diff.ts'
import { plural } from '../../../../base/text.ts'
import type { CallRecord } from '../../../../seams/records.ts'
import {
  type AuditCall,
  answerOf,
  byLine,
  descriptionOf,
  duration,
  programStatus,
  tally,
} from '../../../../session/views/audit.ts'
import { commandFailureOf } from '../../../../session/views/results.ts'
import { reportChange } from '../../../render/audit-report.ts'
import { highlight } from '../../../render/highlight.ts'
import { plain } from '../../../render/plain.ts'
import { subjectOf } from '../../../render/preview.ts'
import { Ending } from '../inspector/outline.tsx'
import { Diffs, Mark, Text } from '../inspector/pieces.tsx'
import { Outcomes } from './outcomes.tsx'
import { Subagent } from './subagents.tsx'

const maxDiffs = 5

interface CodeProps {
  code: string
  /** The line to mark. */
  line?: number
  beside?(line: number): ComponentChildren
}

export function Code({ code, line, beside }: CodeProps): VNode {
  const lines = useMemo(
    () =>
      highlight(code).map((tokens) => (
        <code>
          {tokens.map(([kind, text]) => (kind === 'plain' ? plain(text) : <span class={kind}>{plain(text)}</span>))}
        </code>
      )),
    [code],
  )
  return (
    <div class="source">
      {lines.map((text, index) => (
        <div key={index} class={index + 1 === line ? 'line faulty' : 'line'}>
          <span class="number">{index + 1}</span>
          {text}
          {beside?.(index + 1)}
        </div>
      ))}
    </div>
  )
}

function parseDraft(json: string): { code?: unknown; description?: unknown } {
  try {
    return parse(json) ?? {}
  } catch {
    return {}
  }
}

export function Draft({ json }: { json: string }): VNode {
  const { code, description } = parseDraft(json)
  return (
    <section class="card">
      <header>
        <b>{typeof description === 'string' ? plain(description) : 'Program'}</b>
        <span class="badge running">writing</span>
      </header>
      {typeof code === 'string' ? <Code code={code} /> : <Text text={json} />}
    </section>
  )
}

interface Props {
  record: CallRecord
  session: string
  busy: boolean
}

function statusOf(record: CallRecord, busy: boolean): string {
  const { result, asked, answered } = record
  if (commandFailureOf(record)) return 'failed'
  return result?.data.status ?? (busy ? (asked && !answered ? 'waiting' : 'running') : 'unknown')
}

export function CallCard({ record, session, busy }: Props): VNode {
  const { id, call, result, program, children, time } = record
  const isProgram = call.tool === runCodeName
  const status = isProgram && (result || !busy) ? programStatus(record) : statusOf(record, busy)
  const failedCommands = children.filter((child) => commandFailureOf(child)).length
  const lines = byLine(children.map((child) => ({ line: child.call.line ?? 1, child })))
  const all = [...walk([record])]
  const changes = netChanges(all.flatMap((one) => (neverMade(one) ? [] : one.changes)))
  const error = program?.end?.error ?? result?.data.error
  const beside = (line: number): ComponentChildren =>
    lines.has(line) && (
      <Ticks records={lines.get(line)?.map(({ child }) => child) ?? []} session={session} busy={busy} />
    )
  return (
    <section class="card">
      <header>
        <b>{plain(isProgram ? (descriptionOf(record) ?? 'Program') : call.tool)}</b>
        {!isProgram && <code>{plain(subjectOf({ args: argsOf(record) }, 70))}</code>}
        {status === 'ok' && failedCommands > 0 ? (
          <span class="badge denied">ended, {plural(failedCommands, 'command')} failed</span>
        ) : (
          <span class={`badge ${status}`}>{status}</span>
        )}
        <span class="faint">{result && duration(result.time - time)}</span>
        <a href={`#/inspector/${session}/${id}`}>Inspect</a>
      </header>
      {isProgram && <Code code={sourceOf(record)} line={program?.end?.error?.line} beside={beside} />}
      {error && <Text text={error.message} tone="error" />}
      <Outcomes record={record} />
      {[...walk([record])].map(
        (one) => one.session && <Subagent key={one.id} record={one} session={session} busy={busy} />,
      )}
      <Diffs changes={changes.slice(0, maxDiffs).map(reportChange)} />
      {changes.length > maxDiffs && <p class="faint">and {plural(changes.length - maxDiffs, 'more file')}</p>}
      {program && (
        <Ending
          program={{
            logs: program.logs.slice(-200),
            value: program.end?.value,
            texts: textsOf(record),
            heldBack: answerOf(record).heldBack,
          }}
        />
      )}
    </section>
  )
}

/** A line's calls, however many, are one counter. It leads to the first that went wrong. */
function Ticks({ records, session, busy }: Omit<Props, 'record'> & { records: CallRecord[] }): VNode {
  const calls = records.map((one) => ({ id: one.id, tool: one.call.tool, status: statusOf(one, busy) }))
  const shown = calls.find(({ status }) => status !== 'ok') ?? calls[0]
  const ok = calls.filter(({ status }) => status === 'ok').length
  const count = `${ok < calls.length ? `${ok.toLocaleString('en-US')} of ` : ''}${plural(calls.length, 'call')}`
  return (
    <a
      class={`count ${shown?.status}`}
      href={`#/inspector/${session}/${shown?.id}`}
      title={plain(tally(calls as Pick<AuditCall, 'tool' | 'status'>[]))}
    >
      <Mark status={shown?.status ?? ''} /> {calls.length > 1 ? count : plain(shown?.tool ?? '')}
    </a>
  )
}
