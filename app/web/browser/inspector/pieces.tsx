import type { ComponentChildren, VNode } from 'preact'
import { useState } from 'preact/hooks'
import { isObject } from '../../../../base/json.ts'
import type { Json } from '../../../../seams/json.ts'
import type { ReportChange } from '../../../render/audit-report.ts'
import { plain } from '../../../render/plain.ts'

const marks: Record<string, string> = {
  ok: '✓',
  error: '✗',
  failed: '✗',
  denied: '⊘',
  refused: '⊘',
  running: '…',
  waiting: '…',
}

export function Mark({ status }: { status: string }): VNode {
  return (
    <span class={`mark ${status}`} role="img" aria-label={status}>
      {marks[status] ?? '?'}
    </span>
  )
}

export function Part({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section class="part" aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  )
}

export function Text({ text, tone = '' }: { text: string; tone?: string }): VNode {
  return <pre class={`text ${tone}`}>{plain(text)}</pre>
}

export function Fields({ fields }: { fields: [name: string, text: string][] }): VNode {
  return (
    <dl class="fields">
      {fields.map(([name, text]) => (
        <div key={name}>
          <dt>{plain(name)}</dt>
          <dd>{plain(text)}</dd>
        </div>
      ))}
    </dl>
  )
}

/** An object's own strings are shown as they read, without quotes and escapes. */
export function Value({ value }: { value: Json }): VNode {
  const show = (part: Json | undefined): string =>
    typeof part === 'string' && part !== '' ? part : JSON.stringify(part, null, 2)
  const entries = isObject(value) ? Object.entries(value) : []
  if (entries.length === 0 || entries.length > 100) return <Text text={show(value)} />
  return <Fields fields={entries.map(([name, part]) => [name, show(part)])} />
}

export function DiffLines({ lines }: { lines: string[] }): VNode {
  const tones: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' }
  return (
    <pre>
      {lines.map((line, index) => (
        <div key={index} class={tones[line.charAt(0)]}>
          {line}
        </div>
      ))}
    </pre>
  )
}

function Diff({ change, startsOpen }: { change: ReportChange; startsOpen: boolean }): VNode {
  const [open, setOpen] = useState(startsOpen)
  const lines = plain(change.diff).split('\n').slice(2)
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length
  return (
    <details class="diff" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <code>{plain(change.path)}</code>
        <span class="badge">{change.created ? 'created' : change.deleted ? 'deleted' : 'changed'}</span>
        <span class="ok">+{count('+')}</span> <span class="error">−{count('-')}</span>
      </summary>
      {open && <DiffLines lines={lines} />}
    </details>
  )
}

export function Diffs({ changes }: { changes: ReportChange[] }): VNode {
  return (
    <>
      {changes.map((change, index) => (
        <Diff key={change.path} change={change} startsOpen={index < 10} />
      ))}
    </>
  )
}
