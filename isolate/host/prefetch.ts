// Replay would be slow if each recorded wake cost a round trip between the host and the guest. So the host sends
// recorded wakes in batches, with their results, before the guest has made the calls that they answer. The guest
// reports those calls afterwards, and the host then compares them with the log.
import type { CallResult } from '../../seams/code-runtime.ts'

/** A call's result, undefined for a call that has none yet, or null for a timer. */
export type Awaited = CallResult | null | undefined

/** A batch ends once it has this many characters. */
const batchChars = 1 << 17

/** One member of a `Wake`, as JSON text. */
export function encodeSettled(n: number, result: CallResult | null): string {
  if (!result) return `[${n},"timer"]`
  return result.ok ? `[${n},"value",${result.json}]` : `[${n},"error",${JSON.stringify(result.error)}]`
}

/** Encodes the next batch of recorded wakes. */
export class Prefetcher {
  /** The calls whose results are in a batch, prepared or sent, and whose wake the guest has not reached. */
  readonly calls = new Set<number>()
  readonly #recorded: readonly number[][]
  readonly #resultOf: (n: number) => Awaited
  #batch = { text: '', count: 0 }

  constructor(recorded: readonly number[][], resultOf: (n: number) => Awaited) {
    this.#recorded = recorded
    this.#resultOf = resultOf
  }

  get hasBatch(): boolean {
    return this.#batch.count > 0
  }

  /** Prepares a batch that begins with the recorded wake at index `from`. */
  prepare(from: number): void {
    // The final wake is never prefetched. The program may loop for ever after it, and the host must have seen all its
    // calls by then.
    const end = this.#recorded.length - 1
    const wakes: string[] = []
    let chars = 0
    for (let index = from; index < end && chars < batchChars; index++) {
      const wake = this.#encode(this.#recorded[index] as number[])
      if (wake === undefined) break
      wakes.push(wake)
      chars += wake.length
    }
    // The text is joined here, while the guest is busy, and not when it is waiting.
    this.#batch = { text: wakes.join(), count: wakes.length }
  }

  /** Hands over the prepared wakes, separated by commas, and their number. */
  take(): { text: string; count: number } {
    const batch = this.#batch
    this.#batch = { text: '', count: 0 }
    return batch
  }

  /** Gives nothing if a call of this wake has no result yet. */
  #encode(wake: number[]): string | undefined {
    const results = wake.map(this.#resultOf)
    if (results.includes(undefined)) return undefined
    const members = wake.map((n, at) => {
      const result = results[at] ?? null
      if (result) this.calls.add(n)
      return encodeSettled(n, result)
    })
    return `[${members.join()}]`
  }
}
