// Decides which tasks of a batch file are still to be done.
//
// A task's key comes from the file's path, its name, its workspace, its program (or its prompt, if it has none) and how
// often it was asked for again. So a new program gets a new session, and a new clone. A new check or prompt does not:
// the task goes on in its session, where the program is not run a second time.
import { realpathSync } from 'node:fs'
import { join } from 'node:path'
import { z } from 'zod'
import { readJsonFile, writeJsonFile } from '../../base/user-files.ts'
import { readClaim } from './claims.ts'
import { isFinal, readResult, saveResult } from './results.ts'
import { type Assignment, digestOf, keySchema, type Task } from './task.ts'

const entrySchema = z.object({ name: z.string(), key: keySchema, digest: z.string(), round: z.number() })

type Entry = z.infer<typeof entrySchema>

export type Again = 'failed' | 'all'

/** What is remembered of one batch file, in `$DSH_HOME/batches/ID/`. */
export class BatchPlan {
  readonly id: string
  readonly home: string
  readonly folder: string
  readonly #entries: Map<string, Entry>

  constructor(home: string, file: string) {
    this.id = batchIdOf(file)
    this.home = home
    this.folder = join(home, 'batches', this.id)
    const entries = readJsonFile(join(this.folder, 'tasks.json'), z.array(entrySchema)) ?? []
    this.#entries = new Map(entries.map((entry) => [entry.name, entry]))
  }

  /** Nothing for a task that has not been planned as the file has it now. */
  keyOf(task: Task): string | undefined {
    const entry = this.#entries.get(task.name)
    return entry?.digest === digestOf(task) ? entry.key : undefined
  }

  get keys(): string[] {
    return [...this.#entries.values()].map(({ key }) => key)
  }

  /** Gives the tasks that are to be done, and how many of them were edited after they had finished. */
  assign(tasks: Task[], again?: Again): { assignments: Assignment[]; edited: number } {
    const assignments: Assignment[] = []
    let edited = 0
    for (const task of tasks) {
      const before = this.#entries.get(task.name)
      const entry = this.#nextEntry(task, before, again)
      this.#entries.set(task.name, entry)
      const { key } = entry
      const result = readResult(this.home, key)
      const isAccepted = again === 'failed' && result?.status === 'passed'
      if (isFinal(result) && (isAccepted || before?.digest === entry.digest)) continue
      if (before && !again && before.digest !== entry.digest && isFinal(readResult(this.home, before.key))) edited++
      if (result && isFinal(result)) saveResult(this.home, key, { ...result, status: 'unfinished', problem: undefined })
      assignments.push({ task, key, claim: result?.claim ?? readClaim(this.home, key)?.id })
    }
    writeJsonFile(join(this.folder, 'tasks.json'), [...this.#entries.values()])
    return { assignments, edited }
  }

  #nextEntry(task: Task, before: Entry | undefined, again?: Again): Entry {
    const digest = digestOf(task)
    const last = before && readResult(this.home, before.key)
    if (before && again === 'failed' && last?.status === 'passed') return { ...before, digest }
    const startsAgain = before !== undefined && (again === 'all' || (again === 'failed' && isFinal(last)))
    if (before?.digest === digest && !startsAgain) return before
    const round = (before?.round ?? 0) + (startsAgain ? 1 : 0)
    const key = digestOf([this.id, task.name, task.workspace, task.program ?? task.prompt, round]).slice(0, 16)
    return { name: task.name, key, digest, round }
  }
}

export function batchIdOf(file: string): string {
  return digestOf(realpathSync(file)).slice(0, 16)
}
