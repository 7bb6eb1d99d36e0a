// When pi-tui cannot draw a frame as a change to the last one, as after a resize, it erases the screen and the whole
// scrollback and prints the frame again. That would take the user's earlier shell output with it. This module turns
// such a redraw into one that erases only rows of dsh that are still on the screen. It learns where those are from
// what pi-tui renders and writes.
import { CURSOR_MARKER, ProcessTerminal, TUI } from '@earendil-works/pi-tui'

const eraseEverything = '\x1b[2J\x1b[H\x1b[3J'
const eraseRow = '\x1b[2K'
const rowUp = '\x1b[A'

interface Frame {
  lines: string[]
  width: number
  height: number
}

/** Remembers its last two frames. */
class FrameKeepingTui extends TUI {
  previous: Frame | undefined
  current: Frame | undefined

  override render(width: number): string[] {
    const lines = super.render(width)
    this.previous = this.current
    this.current = { lines: lines.map((line) => line.replace(CURSOR_MARKER, '')), width, height: this.terminal.rows }
    return lines
  }

  override start(): void {
    this.current = undefined
    super.start()
  }

  /** The first row in which the frames differ. It is -1 if there is none, or if they differ in size. */
  firstChangedRow(): number {
    const { previous, current } = this
    if (!previous || previous.width !== current?.width || previous.height !== current.height) return -1
    return current.lines.findIndex((line, index) => line !== previous.lines[index])
  }
}

class ScrollbackKeepingTerminal extends ProcessTerminal {
  readonly tui = new FrameKeepingTui(this)
  /** How many rows the cursor is below the row where drawing last began. */
  #cursorRow = 0

  override start(onInput: (data: string) => void, onResize: () => void): void {
    this.#cursorRow = 0
    super.start(onInput, onResize)
  }

  override write(data: string): void {
    const [start, frame] = data.split(eraseEverything)
    const output = frame === undefined ? data : start + this.#redraw(frame.split('\r\n'))
    this.#cursorRow = frame === undefined ? this.#cursorRow + rowsMovedBy(data) : output.split('\n').length - 1
    super.write(output)
  }

  #redraw(lines: string[]): string {
    const ownRowsAbove = Math.max(0, Math.min(this.#cursorRow, this.rows - 1))
    const firstChanged = this.tui.firstChangedRow()
    const firstVisible = Math.max(0, lines.length - this.rows)
    const skipped = firstChanged === -1 ? firstVisible : Math.min(firstChanged, firstVisible)
    const erase = `\r${eraseRow}\x1b[C\x1b[J\r${(rowUp + eraseRow).repeat(ownRowsAbove)}`
    return erase + lines.slice(skipped).join('\r\n')
  }
}

/** How far down some output moves the cursor. Up is negative. */
function rowsMovedBy(output: string): number {
  let rows = output.split('\n').length - 1
  for (const sequence of output.split('\x1b[').slice(1)) {
    const [, count, direction] = /^(\d*)([AB])/.exec(sequence) ?? []
    if (direction) rows += Number(count || 1) * (direction === 'A' ? -1 : 1)
  }
  return rows
}

export function createDisplay(): TUI {
  return new ScrollbackKeepingTerminal().tui
}

/** Gives the terminal to another program for as long as `use` takes. */
export async function lendTerminal<Result>(tui: TUI, use: () => Result | Promise<Result>): Promise<Result> {
  tui.stop()
  try {
    return await use()
  } finally {
    tui.start()
    tui.requestRender(true)
  }
}
