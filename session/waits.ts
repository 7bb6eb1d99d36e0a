import { runCodeName } from '../base/calls.ts'
import type { SessionEvent } from '../seams/events.ts'

/** What a busy session is waiting for, as in "Waiting for …", and since when. */
export interface Wait {
  what: string
  since: number
}

/** Follows a session's events to tell what it is waiting for. */
export class Waits {
  /** The calls without a result, oldest first. `wait` is set once one has started or asks for approval. */
  readonly #calls = new Map<number, { tool: string; wait?: Wait }>()
  #step: Wait | undefined
  #isReplying = false

  /** The newest call that is under way is the innermost. With none, the step itself is waiting. */
  get current(): Wait | undefined {
    return [...this.#calls.values()].findLast(({ wait }) => wait)?.wait ?? this.#step
  }

  /** Gives whether the wait has changed in a way that an interface should hear of at once. */
  add({ seq, time, type, data }: SessionEvent, model: string): boolean {
    if (type === 'tool/call') this.#calls.set(seq, { tool: data.tool })
    else if (type === 'tool/result') this.#calls.delete(data.call)
    else if (type === 'tool/start')
      this.#setCall(data.call, time, (tool) => (tool === runCodeName ? 'the program' : tool))
    else if (type === 'approval/asked') this.#setCall(data.call, time, () => 'your approval')
    else if (type === 'turn/start' || type === 'step/end') return this.#setStep('the tools to be ready', time)
    else if (type === 'step/start' || type === 'context/summary') return this.#setStep(`${model} to answer`, time)
    else if (type === 'request/retry')
      return this.#setStep(`${model} to answer, after attempt ${data.attempt} failed`, time)
    else if (type === 'request/aside' && this.#calls.size === 0)
      return this.#setStep(`${data.model} to summarise`, time)
    else if (type === 'assistant/chunk' && !this.#isReplying) {
      this.#setStep(`the rest of the reply from ${model}`, time)
      this.#isReplying = true
      return true
    } else if (type === 'turn/end') {
      this.#calls.clear()
      this.#step = undefined
    }
    return false
  }

  #setStep(what: string, since: number): true {
    this.#step = { what, since }
    this.#isReplying = false
    return true
  }

  #setCall(id: number, since: number, describe: (tool: string) => string): void {
    const call = this.#calls.get(id)
    if (call) call.wait = { what: describe(call.tool), since }
  }
}
