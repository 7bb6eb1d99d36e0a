// Brings the results of a batch to the machine that started it.
import { randomUUID } from 'node:crypto'
import type { Client } from '@temporalio/client'
import pLimit from 'p-limit'
import { isFinal, type Result, readResult, resultWith, saveResult } from '../results.ts'
import { homeIdOf } from './connection.ts'
import type { Piece, PieceRequest, Summary } from './messages.ts'
import { unsealer } from './sealed.ts'
import type { dshCollect } from './workflows.ts'

const resultsAtOnce = 8
const notCollected = 'Its details and its diff are with workers that do not answer. Run this again when one does.'

export class Collector {
  readonly #client: Client
  readonly #queue: string
  readonly #home: string
  readonly #homeId: string
  readonly #unsealer = unsealer()
  readonly #limit = pLimit(resultsAtOnce)
  /** The homes that gave no answer. Waiting for each of their results in turn could take hours. */
  readonly #silent = new Set<string>()

  constructor(client: Client, queue: string, home: string) {
    this.#client = client
    this.#queue = queue
    this.#home = home
    this.#homeId = homeIdOf(home)
  }

  /** Gives the task's result, and keeps it in this home. */
  async collect({ key, home, handedBack, ...known }: Summary): Promise<Result> {
    const own = readResult(this.#home, key)
    // A worker that shares this home has put the result here.
    if (own && (home === this.#homeId || (isFinal(own) && own.heldBy === undefined))) return own
    const fetched = home === undefined ? undefined : await this.#limit(() => this.#fetch(key, home))
    const missing = home === undefined ? {} : { heldBy: home, warnings: [notCollected] }
    const result = fetched?.result ?? resultWith({ ...own, ...known, ...missing })
    saveResult(this.#home, key, result, fetched?.diff)
    return result
  }

  async #fetch(key: string, home: string): Promise<{ result: Result; diff?: string } | undefined> {
    if (this.#silent.has(home)) return undefined
    const fetchPiece = (request: PieceRequest): Promise<Piece> =>
      this.#client.workflow.execute<typeof dshCollect>('dshCollect', {
        workflowId: `dsh-collect-${randomUUID()}`,
        taskQueue: this.#queue,
        workflowExecutionTimeout: '30 seconds',
        args: [home, request],
      })
    try {
      return await (await this.#unsealer)(key, fetchPiece)
    } catch {
      this.#silent.add(home)
      return undefined
    }
  }
}
