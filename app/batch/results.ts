// What is kept of each task, in `$DSH_HOME/batches/tasks/`: `KEY.json` has its result, and `KEY.diff` its changes.
import { join } from 'node:path'
import { z } from 'zod'
import { writePrivate } from '../../base/atomic-write.ts'
import { readJsonFile, writeJsonFile } from '../../base/user-files.ts'

export const resultSchema = z.object({
  /**
   * An `unfinished` task goes on when the batch is run again, and the others are final. An `interrupted` one was cut off
   * and cannot go on, because its log or its workspace is elsewhere.
   */
  status: z.enum(['passed', 'failed', 'interrupted', 'unfinished']),
  by: z.enum(['program', 'model']).optional(),
  problem: z.string().optional(),
  session: z.string().optional(),
  /** The folder or the remote in which it worked. */
  workspace: z.string().optional(),
  /** The machine that has its log, if that is not this one. */
  host: z.string().optional(),
  /** The id of the home that has the rest of it, while that is still to be collected. */
  heldBy: z.string().optional(),
  changed: z.array(z.string()).default([]),
  tokens: z.number().default(0),
  cost: z.number().default(0),
  warnings: z.array(z.string()).default([]),
  /** See claims.ts. */
  claim: z.string().optional(),
})

export type Result = z.infer<typeof resultSchema>

export function resultWith(known: z.input<typeof resultSchema>): Result {
  return resultSchema.parse(known)
}

export function isFinal(result: Result | undefined): boolean {
  return result !== undefined && result.status !== 'unfinished'
}

export function taskFile(home: string, key: string, ending: 'json' | 'diff' | 'claim'): string {
  return join(home, 'batches', 'tasks', `${key}.${ending}`)
}

export function readResult(home: string, key: string): Result | undefined {
  try {
    return readJsonFile(taskFile(home, key, 'json'), resultSchema)
  } catch {
    // A damaged result is made again from the task's log.
    return undefined
  }
}

/** The result goes last, so that a task with one has its diff too. */
export function saveResult(home: string, key: string, result: Result, diff?: string): void {
  if (diff !== undefined) writePrivate(taskFile(home, key, 'diff'), diff)
  writeJsonFile(taskFile(home, key, 'json'), result)
}
