import pLimit, { type LimitFunction } from 'p-limit'
import { rootOf } from '../../base/calls.ts'
import type { Agent } from '../../seams/agent.ts'
import type { Call } from '../../seams/tools.ts'

/** How many agents are above this one. */
export const depthOf = ({ parent }: Agent): number => (parent ? depthOf(parent.agent) + 1 : 0)

/**
 * Limits the work under each topmost agent. Every level has slots of its own: a child that holds one waits only for
 * deeper levels, so delegation cannot deadlock.
 */
export class Slots {
  readonly #limit: number
  readonly #levels = new WeakMap<Agent, LimitFunction[]>()

  constructor(limit: number) {
    this.#limit = limit
  }

  /** A call that is aborted while it waits rejects at once. Work that has begun is awaited. */
  run<Result>(call: Call, level: number, work: () => Promise<Result>): Promise<Result> {
    const { signal } = call
    const { agent } = rootOf(call)
    const levels = this.#levels.get(agent) ?? []
    const queue = levels[level] ?? pLimit(this.#limit)
    levels[level] = queue
    this.#levels.set(agent, levels)
    return new Promise((resolve, reject) => {
      const leave = (): void => reject(signal.reason)
      const begin = (): Promise<Result> => {
        signal.removeEventListener('abort', leave)
        signal.throwIfAborted()
        return work()
      }
      signal.throwIfAborted()
      signal.addEventListener('abort', leave)
      queue(begin).then(resolve, reject)
    })
  }
}
