// When pi-tui cannot draw a frame as a change to the last one, as after a resize, it erases the screen and the whole
// scrollback and prints the frame again. That would take the user's earlier shell output with it. This module turns
// such a redraw into one that erases only rows of dsh that are still on the screen.
import { ProcessTerminal, TUI } from '@earendil-works/pi-tui'

const eraseEverything = '\x1b[2J\x1b[H\x1b[3J'
const eraseRow = '\x1b[2K'
const rowUp = '\x1b[A'

/** What pi-tui remembers of its last frame. It keeps these private, which is why its version is pinned. */
interface LastFrame {
  previousLines: string[]
  previousWidth: number
  previousHeight: number
  hardwareCursorRow: number
}

class ScrollbackKeepingTerminal extends ProcessTerminal {
  readonly tui = new TUI(this)
  /** How many rows at the top of the frame the last redraw left out. */
  #skipped = 0

  override write(data: string): void {
    const [start, frame] = data.split(eraseEverything)
    super.write(frame === undefined ? data : start + this.#redraw(frame.split('\r\n')))
  }

  #redraw(lines: string[]): string {
    const last = this.tui as unknown as LastFrame
    const ownRowsAbove = Math.max(0, Math.min(last.hardwareCursorRow - this.#skipped, this.rows - 1))
    const isResize = last.previousWidth !== this.columns || last.previousHeight !== this.rows
    const firstChanged = isResize ? -1 : lines.findIndex((line, index) => line !== last.previousLines[index])
    const firstVisible = Math.max(0, lines.length - this.rows)
    this.#skipped = firstChanged === -1 ? firstVisible : Math.min(firstChanged, firstVisible)
    const erase = `\r${eraseRow}\x1b[C\x1b[J\r${(rowUp + eraseRow).repeat(ownRowsAbove)}`
    return erase + lines.slice(this.#skipped).join('\r\n')
  }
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
