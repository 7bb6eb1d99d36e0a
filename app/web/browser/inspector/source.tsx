import type { VNode } from 'preact'
import { useEffect, useMemo, useRef } from 'preact/hooks'
import { plural } from '../../../../base/text.ts'
import { byLine, outcomeOf, tally } from '../../../../session/views/audit.ts'
import type { ReportCall } from '../../../render/audit-report.ts'
import { highlight } from '../../../render/highlight.ts'
import { plain } from '../../../render/plain.ts'
import type { Listing } from './model.ts'

interface Props {
  listing: Listing
  line?: number
  errorLine?: number
  /** Asks for one of a line's calls. */
  onPick(calls: ReportCall[]): void
}

export function Source({ listing: { code, calls }, line, errorLine, onPick }: Props): VNode {
  const box = useRef<HTMLDivElement>(null)
  const texts = useMemo(
    () =>
      highlight(code).map((tokens) => (
        <code>
          {tokens.map(([kind, text]) => (
            <span class={kind}>{plain(text)}</span>
          ))}
        </code>
      )),
    [code],
  )
  const counts = useMemo(
    () => new Map([...byLine(calls)].map(([at, own]) => [at, { own, title: tally(own), tone: toneOf(own) }])),
    [calls],
  )
  useEffect(() => {
    box.current?.children[(line ?? errorLine ?? 1) - 1]?.scrollIntoView({ block: 'nearest' })
  }, [line, errorLine, code])
  return (
    <div class="source" ref={box}>
      {texts.map((text, index) => {
        const count = counts.get(index + 1)
        return (
          <div key={index} class={index + 1 === errorLine ? 'line faulty' : 'line'} aria-current={index + 1 === line}>
            <span class="number">{index + 1}</span>
            {text}
            {count && (
              <button type="button" class={`count ${count.tone}`} title={count.title} onClick={() => onPick(count.own)}>
                {plural(count.own.length, 'call')}
              </button>
            )}
          </div>
        )
      })}
    </div>
  )
}

function toneOf(calls: ReportCall[]): string {
  return calls.map(outcomeOf).find((outcome) => outcome !== 'ok') ?? ''
}
