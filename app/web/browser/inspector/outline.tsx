import type { VNode } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import { plural } from '../../../../base/text.ts'
import { duration, flatten } from '../../../../session/views/audit.ts'
import { resultText } from '../../../../session/views/results.ts'
import type { ReportCall, ReportChange, ReportProgram } from '../../../render/audit-report.ts'
import { plain } from '../../../render/plain.ts'
import type { Section } from './model.ts'
import { Diffs, Mark, Part, Text } from './pieces.tsx'

interface Props {
  sections: Section[]
  /** Each section's calls that pass the filter. */
  kept: Map<Section, ReportCall[]>
  /** None stands for the session's changes. */
  current?: Section
  changes: ReportChange[]
  onOpen(section?: Section): void
}

export function Outline({ sections, kept, current, changes, onOpen }: Props): VNode {
  const box = useRef<HTMLElement>(null)
  useEffect(() => {
    box.current?.querySelector('[aria-current=true]')?.scrollIntoView({ block: 'nearest' })
  }, [current?.id])
  return (
    <nav class="outline" aria-label="Programs" ref={box}>
      {sections.map((section) => {
        const shown = kept.get(section)?.length ?? 0
        const all = section.calls.length
        const failed = flatten(section.calls).filter(({ failure }) => failure).length
        return (
          <button key={section.id} type="button" aria-current={section === current} onClick={() => onOpen(section)}>
            {section.program ? <Mark status={section.program.status} /> : <span class="mark">→</span>}
            <span>{plain(section.title)}</span>
            <small>
              {`${shown < all ? `${shown.toLocaleString('en-US')} of ` : ''}${plural(all, 'call')}`}
              {failed > 0 && <span class="error"> · {plural(failed, 'failed command')}</span>}
            </small>
          </button>
        )
      })}
      <button type="button" aria-current={!current} onClick={() => onOpen()}>
        <span class="mark">±</span>
        <span>Session changes</span>
        <small>{plural(changes.length, 'file')}</small>
      </button>
    </nav>
  )
}

export function Heading({ section: { title, program } }: { section: Section }): VNode {
  const facts = [program?.durationMs !== undefined && duration(program.durationMs), program?.engine]
  return (
    <header>
      <h2>{plain(title)}</h2>
      {program && <span class={`badge ${program.status}`}>{program.status}</span>}
      {program?.unchecked && (
        <span class="badge interrupted" title={`It was not checked, because ${program.unchecked}.`}>
          not checked
        </span>
      )}
      <span class="faint">{facts.filter(Boolean).join(' · ')}</span>
    </header>
  )
}

export function Ending({
  program: { error, logs, value, texts, answer, expected, heldBack },
}: {
  program: Pick<ReportProgram, 'error' | 'logs' | 'value' | 'texts' | 'answer' | 'expected' | 'heldBack'>
}): VNode {
  return (
    <div class="ending">
      {texts?.map((text, index) => (
        <Part key={index} title={`texts[${index}]`}>
          <Text text={text} />
        </Part>
      ))}
      {error && (
        <Part title={`Error (${error.kind}${error.line ? `, line ${error.line}` : ''})`}>
          <Text text={error.message} tone="error" />
        </Part>
      )}
      {logs.length > 0 && (
        <Part title="Output">
          <Text text={logs.join('\n')} />
        </Part>
      )}
      {value !== undefined && (
        <Part title="Value">
          <Text text={resultText(value)} />
        </Part>
      )}
      {answer !== undefined && (
        <Part title="Answer">
          <Text text={answer} />
        </Part>
      )}
      {expected && (
        <Part title="Expected to fail">
          <Text text={expected.join('\n')} />
        </Part>
      )}
      {heldBack && <Text text={`Its answer was held back, because ${heldBack}`} tone="error" />}
    </div>
  )
}

export function SessionChanges({ changes }: { changes: ReportChange[] }): VNode {
  return (
    <section class="changes">
      <h2>
        {changes.length > 0
          ? `The session changed ${plural(changes.length, 'file')}`
          : 'No change to a file is recorded'}
      </h2>
      <Diffs changes={changes} />
    </section>
  )
}
