// Decides which tasks of a batch file are still to be done.
//
// Each try at a task has a key, which names its session and its clone. A task gets a new key when it is asked for again,
// or when its workspace or its program changes (or its prompt, if it has no program). When only its check or the prompt
// beside its program changes, it keeps the key and goes on in its session, where the program is not run a second time.
import { realpathSync } from 'node:fs'
import { join } from 'node:path'
import { z } from 'zod'
import { readJsonFile, writeJsonFile } from '../../base/user-files.ts'
import { readClaim } from './claims.ts'
import { isFinal, readResult, saveResult } from './results.ts'
import { type Assignment, digestOf, keySchema, type Task } from './task.ts'

const entrySchema = z.object({
  name: z.string(),
  key: keySchema,
  /** Hashes of the parts that call for a new key when they change, and of those that do not. */
  basis: z.string(),
  rest: z.string(),
  /** A hash of the workspace alone. */
  place: z.string().optional(),
  tries: z.number(),
  /** It was asked for again by a run that has not ended, so the same command must go on with it, not start it afresh. */
  isRepeating: z.boolean().optional(),
})

type Entry = z.infer<typeof entrySchema>

export type Again = 'failed' | 'all'

const basisOf = (task: Task): string => digestOf([task.workspace, task.program ?? task.prompt]).slice(0, 16)
const restOf = (task: Task): string => digestOf([task.prompt, task.check]).slice(0, 16)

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

  /** Nothing for a task that has not been planned with the workspace and the program that it has now. */
  keyOf(task: Task): string | undefined {
    const entry = this.#entries.get(task.name)
    return entry?.basis === basisOf(task) ? entry.key : undefined
  }

  get keys(): string[] {
    return [...this.#entries.values()].map(({ key }) => key)
  }

  hasFinished(name: string): boolean {
    const entry = this.#entries.get(name)
    return entry !== undefined && isFinal(readResult(this.home, entry.key))
  }

  /** Whether `assign` would give this task. It changes nothing. */
  isToDo(task: Task, again?: Again): boolean {
    const before = this.#entries.get(task.name)
    const { key, rest } = this.#nextEntry(task, before, again)
    return !isFinal(readResult(this.home, key)) || before?.rest !== rest
  }

  /** Gives the tasks that are to be done, and how many of them were edited after they had finished. */
  assign(tasks: Task[], again?: Again): { assignments: Assignment[]; edited: number } {
    const assignments: Assignment[] = []
    let edited = 0
    for (const task of tasks) {
      const before = this.#entries.get(task.name)
      const hadFinished = this.hasFinished(task.name)
      const isToDo = this.isToDo(task, again)
      const entry = this.#nextEntry(task, before, again)
      this.#entries.set(task.name, entry)
      if (!isToDo) continue
      const { key } = entry
      const result = readResult(this.home, key)
      if (hadFinished && !again) edited++
      if (result && isFinal(result)) saveResult(this.home, key, { ...result, status: 'unfinished', problem: undefined })
      assignments.push({ task, key, claim: result?.claim ?? readClaim(this.home, key)?.id })
    }
    this.#save()
    return { assignments, edited }
  }

  /** Says that a run has come to its end. A plain run leaves a cut-off `--again` open, for the same command to go on with. */
  endRun(tasks: Task[], again?: Again): void {
    const isAllDone = [...this.#entries.values()].every(
      ({ name, isRepeating }) => !isRepeating || this.hasFinished(name),
    )
    const askedFor = new Set(again ? tasks.map(({ name }) => name) : [])
    for (const entry of this.#entries.values()) if (isAllDone || askedFor.has(entry.name)) entry.isRepeating = undefined
    this.#save()
  }

  #nextEntry(task: Task, before: Entry | undefined, again?: Again): Entry {
    const [basis, rest] = [basisOf(task), restOf(task)]
    const place = digestOf(task.workspace).slice(0, 16)
    const status = before && readResult(this.home, before.key)?.status
    // The new program is taken as done. A new check is left for the next run.
    if (before?.place === place && again === 'failed' && status === 'passed') return { ...before, basis }
    const isAskedFor = again === 'all' || (again === 'failed' && (status === 'failed' || status === 'interrupted'))
    if (before?.basis === basis && (!isAskedFor || before.isRepeating)) return { ...before, rest }
    const tries = (before?.tries ?? 0) + 1
    const key = digestOf([this.id, task.name, basis, tries]).slice(0, 16)
    return { name: task.name, key, basis, rest, place, tries, isRepeating: again !== undefined }
  }

  #save(): void {
    writeJsonFile(join(this.folder, 'tasks.json'), [...this.#entries.values()])
  }
}

export function batchIdOf(file: string): string {
  return digestOf(realpathSync(file)).slice(0, 16)
}
