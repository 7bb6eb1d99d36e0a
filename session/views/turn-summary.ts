import { neverMade } from '../../base/call-tree.ts'
import { type Change, netChanges } from '../../base/diff.ts'
import { printablePath } from '../../base/printable-path.ts'
import { plural } from '../../base/text.ts'
import type { FileChange, SessionEvent } from '../../seams/events.ts'
import type { Usage } from '../../seams/llm.ts'
import type { CallRecord } from '../../seams/records.ts'
import type {} from '../../seams/subagents.ts'

/** What a turn changed and cost, its subagents included. */
export interface TurnSummary {
  files: string[]
  requests: number
  usage: Usage
  /** How many of the requests went to a model with no prices, and so are missing from the cost. */
  unpriced: number
}

const namedFiles = 8

export const noUsage = (): Usage => ({ inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 })

export function addUsage(total: Usage, usage: Usage | undefined): void {
  for (const [key, amount] of Object.entries(usage ?? {}) as [keyof Usage, number | undefined][]) {
    if (amount !== undefined) total[key] = (total[key] ?? 0) + amount
  }
}

export const isUnpriced = (usage: Usage | undefined): boolean => usage !== undefined && usage.cost === undefined

/** Adds up the events of one turn. */
export class TurnTally {
  readonly #usage = noUsage()
  readonly #changes: FileChange[] = []
  readonly #otherPaths: string[] = []
  #requests = 0
  #unpriced = 0

  add({ type, data }: SessionEvent): void {
    if (type === 'file/change' && !data.uncertain) this.#changes.push(data)
    else if (type === 'file/move' && !data.uncertain) this.#otherPaths.push(data.from, data.to)
    else if (type === 'subagent/changed') for (const path of data.paths) this.#otherPaths.push(path)
    else if (type === 'assistant/message' || type === 'usage/extra') {
      this.#requests++
      if (isUnpriced(data.usage)) this.#unpriced++
      addUsage(this.#usage, data.usage)
    }
  }

  summary(calls: ReadonlyMap<number, CallRecord>): TurnSummary {
    const made: Change[] = this.#changes.filter(({ call }) => !neverMade(calls.get(call)))
    const files = new Set([...netChanges(made).map(({ path }) => path), ...this.#otherPaths])
    return { files: [...files], requests: this.#requests, usage: this.#usage, unpriced: this.#unpriced }
  }
}

export function describeTurn({ files, requests, usage, unpriced }: TurnSummary): string {
  const names = files.slice(0, namedFiles).map(printablePath).join(', ')
  const changed = `Changed ${plural(files.length, 'file')}: ${names}${files.length > namedFiles ? ', …' : ''}`
  const spent = `${plural(requests, 'request')}${usage.inputTokens > 0 ? `, ${describeUsage(usage, unpriced)}` : ''}`
  return files.length > 0 ? `${changed}\n${spent}` : spent
}

export function describeUsage({ inputTokens, outputTokens, cacheReadTokens, cost }: Usage, unpriced = 0): string {
  const count = (tokens: number): string => tokens.toLocaleString('en-US')
  const cached = cacheReadTokens > 0 ? ` (${count(cacheReadTokens)} cached)` : ''
  return `${count(inputTokens)} tokens in${cached}, ${count(outputTokens)} out${cost === undefined ? '' : `, ${describeCost(cost, unpriced)}`}`
}

export function describeCost(cost: number, unpriced: number): string {
  return `cost ${cost.toFixed(4)}${unpriced > 0 ? ` + ${plural(unpriced, 'unpriced request')}` : ''}`
}
