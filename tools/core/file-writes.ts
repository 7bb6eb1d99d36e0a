// Lets sibling writes to different files wait for the disk together, so that a program cannot tell.
//
// Each write prepares in its turn: policy, reading the old text, logging the change. It then releases the next one, and
// only the wait for the disk overlaps. Results settle in the order submitted. For writes to a, b, and a again:
//
//   a   prepare ── disk ─────────── settle
//   b             prepare ── disk ──────── settle
//   a                       (waits for both)      prepare ── disk ── settle

import type { WriteOrder } from '../../seams/tools.ts'

export class FileWrites {
  /** Whether a write has begun and has not yet released the next. */
  preparing = false
  readonly #onReleased: () => void
  /** The paths of the writes that have released the next and have not settled. */
  readonly #unsettled = new Set<string>()
  #lastSettled: Promise<unknown> = Promise.resolve()

  constructor(onReleased: () => void) {
    this.#onReleased = onReleased
  }

  /** `work` must await `order.earlier` before it settles. */
  run<Result>(work: (order: WriteOrder) => Promise<Result>): Promise<Result> {
    const earlier = this.#lastSettled
    let staysAlone = false
    let released: string | undefined
    const order: WriteOrder = {
      earlier,
      claim: (path) => (this.#unsettled.has(keyOf(path)) ? earlier : undefined),
      alone() {
        staysAlone = true
        return earlier
      },
      release: (path) => {
        if (staysAlone || released !== undefined) return false
        released = keyOf(path)
        this.#unsettled.add(released)
        this.preparing = false
        this.#onReleased()
        return this.preparing || this.#unsettled.size > 1
      },
    }
    const result = work(order).finally(() => {
      // A tool that was given up after a cancel may still be running, and must not release anything.
      staysAlone = true
      if (released === undefined) this.preparing = false
      else this.#unsettled.delete(released)
    })
    this.#lastSettled = result.catch(() => earlier)
    return result
  }
}

/** On some disks, names that differ in case or in the form of their accents are one file. */
function keyOf(path: string): string {
  return path.normalize().toLowerCase()
}
