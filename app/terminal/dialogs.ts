import { Input, matchesKey, SelectList } from '@earendil-works/pi-tui'
import { brief } from '../../base/text.ts'
import { plain } from '../render/plain.ts'
import { editorTheme, hang, paint } from './theme.ts'

export interface Choice<Value> {
  label: string
  detail?: string
  value: Value
}

interface Dialog {
  title: string
  hint: string
  render(width: number): string[]
  handleInput(data: string): void
  cancel(): void
}

const visibleChoices = 8

/** Pickers and prompts. While one is open it takes every key. Each gives nothing if the user leaves it with Esc. */
export class Dialogs {
  readonly #changed: () => void
  #open: Dialog | undefined

  constructor(changed: () => void) {
    this.#changed = changed
  }

  get isOpen(): boolean {
    return this.#open !== undefined
  }

  rows(width: number): string[] {
    const open = this.#open
    if (!open) return []
    const body = open.render(Math.max(width, 12))
    return [...hang(paint(open.title, 'bold'), width), ...body, ...hang(paint(open.hint, 'dim'), width)]
  }

  handleInput(data: string): void {
    if (matchesKey(data, 'escape') || matchesKey(data, 'ctrl+c')) this.#open?.cancel()
    else this.#open?.handleInput(data)
  }

  pick<Value>(title: string, choices: Choice<Value>[]): Promise<Value | undefined> {
    const filter = new Input()
    let list = listOf(choices, '')
    return this.#show<Value>((close) => ({
      title,
      hint: 'Type to filter · ↑ ↓ move · Enter picks · Esc leaves',
      render: (width) => [
        ...filter.render(width),
        ...(list.getSelectedItem() ? list.render(width) : [paint('  Nothing matches.', 'dim')]),
      ],
      handleInput(data) {
        const selected = list.getSelectedItem()
        if (matchesKey(data, 'enter')) return selected ? close(choices[Number(selected.value)]?.value) : undefined
        if (matchesKey(data, 'up') || matchesKey(data, 'down')) return list.handleInput(data)
        if (matchesKey(data, 'ctrl+r')) return list.handleInput('\x1b[B')
        filter.handleInput(data)
        list = listOf(choices, filter.getValue())
      },
    }))
  }

  /** One line of text. It has an input of its own, so it reaches neither the editor nor its history. */
  ask(title: string, { masked = false } = {}): Promise<string | undefined> {
    const input = new Input()
    return this.#show<string>((close) => {
      input.onSubmit = close
      return {
        title,
        hint: 'Enter accepts · Esc leaves',
        render: (width) => (masked ? [`> ${'•'.repeat(input.getValue().length)}`] : input.render(width)),
        handleInput: (data) => input.handleInput(data),
      }
    })
  }

  /** Holds the keys while work goes on, so that none meant for the next dialog lands in the editor. */
  async wait<Value>(title: string, work: Promise<Value>): Promise<Value | undefined> {
    const left = this.#show<never>(() => ({ title, hint: 'Esc leaves', render: () => [], handleInput() {} }))
    const own = this.#open
    try {
      return await Promise.race([work, left])
    } finally {
      if (this.#open === own) own?.cancel()
    }
  }

  #show<Value>(create: (close: (value?: Value) => void) => Omit<Dialog, 'cancel'>): Promise<Value | undefined> {
    this.#open?.cancel()
    return new Promise((resolve) => {
      const close = (value?: Value): void => {
        this.#open = undefined
        resolve(value)
        this.#changed()
      }
      this.#open = { ...create(close), cancel: () => close() }
      this.#changed()
    })
  }
}

/** The choices that hold every word of the query. Those that begin with it come first. */
function listOf(choices: Choice<unknown>[], query: string): SelectList {
  const wanted = query.toLowerCase()
  const begins = ({ label }: { label: string }): number => Number(label.toLowerCase().startsWith(wanted))
  const items = choices
    .map(({ label, detail = '' }, index) => ({ label, detail, index }))
    .filter(({ label, detail }) => wanted.split(' ').every((word) => `${label} ${detail}`.toLowerCase().includes(word)))
    .sort((a, b) => begins(b) - begins(a))
    .map(({ label, detail, index }) => ({
      value: String(index),
      label: plain(brief(label, 200)),
      description: plain(brief(detail, 200)),
    }))
  return new SelectList(items, visibleChoices, editorTheme.selectList, {
    minPrimaryColumnWidth: 12,
    maxPrimaryColumnWidth: 46,
  })
}
