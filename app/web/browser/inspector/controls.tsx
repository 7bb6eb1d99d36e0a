import type { RefObject, VNode } from 'preact'
import { useLayoutEffect } from 'preact/hooks'
import { plain } from '../../../render/plain.ts'
import type { Filter } from './model.ts'

const moves: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 }
const listMoves: Record<string, number> = {
  ArrowUp: -1,
  ArrowDown: 1,
  PageUp: -10,
  PageDown: 10,
  Home: -Infinity,
  End: Infinity,
}

/** Left and right step from anywhere but a field. The other keys go on scrolling any other pane of the view that has the focus. */
export function useStepKeys(root: RefObject<HTMLElement | null>, move: (by: number) => void): void {
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const target = event.target as HTMLElement
      if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return
      if (target.closest('input, select, textarea, dialog')) return
      // After a change of view, the focus is still on the link that led here.
      const unfocused = !root.current?.contains(target)
      const by =
        moves[event.key] ?? (unfocused || target.closest('.timeline, .rows') ? listMoves[event.key] : undefined)
      if (by === undefined) return
      event.preventDefault()
      move(by)
    }
    document.addEventListener('keydown', onKey)
    return () => document.removeEventListener('keydown', onKey)
  })
}

export function Filters(props: { filter: Filter; tools: string[]; onChange(filter: Filter): void }): VNode {
  const { filter, tools, onChange } = props
  const choice = (name: 'tool' | 'status', label: string, options: string[]): VNode => (
    <select
      aria-label={label}
      value={filter[name]}
      onChange={(event) => onChange({ ...filter, [name]: event.currentTarget.value })}
    >
      <option value="">Any {name}</option>
      {options.map((option) => (
        <option key={option} value={option}>
          {plain(option)}
        </option>
      ))}
    </select>
  )
  return (
    <search class="filters">
      {choice('tool', 'Tool', tools)}
      {choice('status', 'Status', ['ok', 'error', 'denied', 'unknown'])}
      <input
        type="search"
        aria-label="Path"
        placeholder="Path contains…"
        value={filter.path}
        onInput={(event) => onChange({ ...filter, path: event.currentTarget.value })}
      />
    </search>
  )
}

export function Stepper({ step, total, move }: { step?: number; total: number; move(by: number): void }): VNode {
  const count = (number: number): string => number.toLocaleString('en-US')
  return (
    <div class="stepper">
      <button type="button" aria-label="Previous call" title="Previous call (←)" onClick={() => move(-1)}>
        ←
      </button>
      <span>{step ? `Step ${count(step)} of ${count(total)}` : 'No call chosen'}</span>
      <button type="button" aria-label="Next call" title="Next call (→)" onClick={() => move(1)}>
        →
      </button>
    </div>
  )
}
