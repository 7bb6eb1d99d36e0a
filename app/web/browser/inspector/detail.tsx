import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { decisionText, duration, outcomeOf } from '../../../../session/views/audit.ts'
import { commandOutputOf, exactResultText, lastLinesOf } from '../../../../session/views/results.ts'
import type { Scope } from '../../../../session/views/scope.ts'
import type { ReportCall } from '../../../render/audit-report.ts'
import { plain } from '../../../render/plain.ts'
import type { LinkTo, Place } from './model.ts'
import { Diffs, Fields, Part, Text, Value } from './pieces.tsx'
import { SubagentCalls } from './subagent.tsx'

/** `signal` aborts once another call is chosen. */
export type ScopeOf = (call: ReportCall, signal: AbortSignal) => Promise<Scope>

export function Detail({ place: { call, line }, linkTo }: { place: Place; linkTo: LinkTo }): VNode {
  const { submittedArgs, decision, result, error, changes, session, durationMs } = call
  const facts = [line > 0 && `line ${line}`, decisionText(call), durationMs !== undefined && duration(durationMs)]
  return (
    <section class="detail" aria-label="Chosen call">
      <header aria-live="polite">
        <h2>{plain(call.tool)}</h2>
        <span class={`badge ${outcomeOf(call)}`}>{plain(call.failure ?? call.status)}</span>
        <span class="faint">{plain(facts.filter(Boolean).join(' · '))}</span>
      </header>
      {error && (
        <Part title="Error">
          <Text text={error.message} tone="error" />
        </Part>
      )}
      {call.failure && <FailedOutput call={call} />}
      {decision?.reason && (
        <Part title="Why it was asked or denied">
          <Text text={decision.reason} />
        </Part>
      )}
      <Part title="Arguments">
        <Value value={call.args} />
      </Part>
      {submittedArgs !== undefined && (
        <Part title="Arguments as submitted">
          <Value value={submittedArgs} />
        </Part>
      )}
      {changes && (
        <Part
          title={changes[0]?.shared ? 'Changed by this command or one that ran beside or just before it' : 'Changes'}
        >
          <Diffs changes={changes} />
        </Part>
      )}
      {result !== undefined && (
        <Part title="Result">
          {hasTerminalCodes(result) ? <Value value={result} /> : <Text text={exactResultText(result)} />}
        </Part>
      )}
      {call.subagent && (
        <Part title="Subagent">
          <SubagentCalls report={call.subagent} linkTo={linkTo} />
        </Part>
      )}
      {session && (
        <Part title="Its own log">
          <Text text={`dsh audit ${session}`} />
        </Part>
      )}
    </section>
  )
}

/** The report's layout would bury these in JSON escapes, so such a result is shown field by field. */
const hasTerminalCodes = (result: ReportCall['result']): boolean => JSON.stringify(result).includes('\\u001b')

function FailedOutput({ call: { result } }: { call: ReportCall }): VNode {
  const last = lastLinesOf(result).join('\n')
  const whole = commandOutputOf(result)
  return (
    <Part title="Last lines">
      <Text text={last || 'It printed nothing.'} tone="error" />
      {whole !== last && (
        <details class="whole">
          <summary>Whole output</summary>
          <Text text={whole} />
        </details>
      )}
    </Part>
  )
}

export function Variables({ call, scopeOf }: { call: ReportCall; scopeOf: ScopeOf }): VNode {
  const [scope, setScope] = useState<Scope>({ problem: 'Replaying…' })
  useEffect(() => {
    const left = new AbortController()
    void scopeOf(call, left.signal)
      .catch((error): Scope => ({ problem: `The variables could not be had: ${error}` }))
      .then((found) => left.signal.aborted || setScope(found))
    return () => left.abort()
  }, [call.id])
  const fields = Object.entries(scope.variables ?? {})
  return (
    <div class="variables">
      <Part title="Variables">
        {fields.length > 0 ? (
          <Fields fields={fields} />
        ) : (
          <p class="faint">{plain(scope.problem ?? 'No variable has a value yet.')}</p>
        )}
      </Part>
    </div>
  )
}
