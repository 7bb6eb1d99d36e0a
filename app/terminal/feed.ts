import { Markdown } from '@earendil-works/pi-tui'
import { describeExpected } from '../../base/answers.ts'
import { cutMiddle, plural } from '../../base/text.ts'
import type { SessionEvent } from '../../seams/events.ts'
import { standingUndos } from '../../session/redo.ts'
import { foldAttachedFiles } from '../../session/views/attached-files.ts'
import { type AssistantMessage, type Item, Transcript } from '../../session/views/transcript.ts'
import { diffLines } from '../render/pieces.ts'
import { plain } from '../render/plain.ts'
import type { Colour } from '../render/style.ts'
import { callRows, draftRows, type Frame } from './calls.ts'
import { clip, hang, markdownTheme, paint, wrap } from './theme.ts'

/** What the interface says and the log does not hold, such as a warning or a command's output. */
interface Note {
  kind: 'note'
  text: string
  colour?: Colour
  isDiff?: boolean
}

/** The session on the screen. An entry is drawn again only when it or the frame changes. */
export class Feed {
  readonly transcript = new Transcript()
  readonly #entries: (Item | Note)[] = []
  readonly #drawn = new Map<Item | Note, string[]>()
  readonly #undosAndRedos: SessionEvent[] = []
  #drawnFor = ''

  add(event: SessionEvent): void {
    const known = this.transcript.items.length
    const item = this.transcript.add(event)
    this.#entries.push(...this.transcript.items.slice(known))
    if (item) this.#drawn.delete(item)
    if (event.type === 'undo' || event.type === 'redo') {
      this.#undosAndRedos.push(event)
      this.#drawn.clear()
    }
  }

  note(text: string, colour?: Colour): void {
    this.#entries.push({ kind: 'note', text, colour })
  }

  diff(text: string): void {
    this.#entries.push({ kind: 'note', text, isDiff: true })
  }

  rows(frame: Frame): string[] {
    const key = `${frame.width} ${frame.unfolded}`
    if (key !== this.#drawnFor) this.#drawn.clear()
    this.#drawnFor = key
    return this.#entries.flatMap((entry) => this.#drawn.get(entry) ?? this.#draw(entry, frame))
  }

  #draw(entry: Item | Note, frame: Frame): string[] {
    const body = rowsOf(entry, frame).map((row) => clip(row, frame.width))
    if (body.length > 0 && this.#isUndone(entry)) body.unshift(clip(paint('↶ undone', 'yellow'), frame.width))
    const rows = body.length > 0 ? [...body, ''] : []
    const changing = entry.kind === 'assistant' ? !entry.done : entry.kind === 'call' && !entry.record.result
    if (!changing) this.#drawn.set(entry, rows)
    return rows
  }

  #isUndone(entry: Item | Note): boolean {
    if (entry.kind !== 'user' && entry.kind !== 'call') return false
    return standingUndos(this.#undosAndRedos).some(({ data }) => entry.seq >= data.from && entry.seq <= data.to)
  }
}

function rowsOf(entry: Item | Note, frame: Frame): string[] {
  const { width } = frame
  switch (entry.kind) {
    case 'note':
      if (entry.isDiff) return diffLines(entry.text.trimEnd(), paint).flatMap((line) => wrap(line, width))
      return hang(paint(entry.text.trimEnd(), entry.colour), width)
    case 'summary':
      return hang(paint(entry.text, 'dim'), width)
    case 'notice':
      return wrap(paint(entry.text, entry.failure ? 'red' : 'yellow'), width, entry.failure ? '✗ ' : '• ')
    case 'user': {
      if (entry.source === 'notice') return []
      const text = foldAttachedFiles(entry.text)
      const shown = cutMiddle(text, 2000, (missing) => `… ${plural(missing, 'more character')}`)
      return wrap(paint(shown, 'bold'), width, paint(entry.source === 'user' ? '› ' : `${entry.source} › `, 'cyan'))
    }
    case 'assistant':
      return assistantRows(entry, frame)
    case 'call':
      return callRows(entry.record, frame)
  }
}

function assistantRows({ text, reasoning, drafts, answer }: AssistantMessage, frame: Frame): string[] {
  const expected = answer && describeExpected(answer)
  const thought = reasoning.trim()
  const folded = `▸ Reasoning, ${plural(thought.length, 'character')} (Ctrl-O)`
  const parts = [
    thought ? wrap(paint(frame.unfolded ? `▾ ${thought}` : folded, 'dim'), frame.width) : [],
    [...(answer ? [paint("The program's answer", 'dim')] : []), ...markdownRows(text, frame.width)],
    expected ? wrap(paint(expected, 'yellow'), frame.width) : [],
    ...drafts.map((draft) => draftRows(draft, frame)),
  ]
  return parts.filter((part) => part?.length > 0).flatMap((part, index) => (index > 0 ? ['', ...part] : part))
}

function markdownRows(text: string, width: number): string[] {
  try {
    return new Markdown(plain(text), 0, 0, markdownTheme).render(width).map((row) => row.trimEnd())
  } catch {
    // Markdown nested deeply enough overflows the stack, and would again each time the session was opened.
    return wrap(paint(text), width)
  }
}
