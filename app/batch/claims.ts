// A task's effects must never run twice in one workspace, so only whoever has its log may go on with it.
//
// Before a task's first effect, a random claim is written to the home that will hold its log, and whoever handed the
// task out is told of it. If the task is handed out again, the claim comes with it. A process that finds the same claim
// in its home, made for the folder that it sees, shares both the log and the workspace. Any other does not.
import { randomUUID } from 'node:crypto'
import { z } from 'zod'
import { statIfReachable } from '../../base/stat.ts'
import { readJsonFile, writeJsonFile } from '../../base/user-files.ts'
import { taskFile } from './results.ts'
import type { Assignment, Workspace } from './task.ts'

const claimSchema = z.object({ id: z.string(), inode: z.number().optional() })

export function readClaim(home: string, key: string): z.infer<typeof claimSchema> | undefined {
  return readJsonFile(taskFile(home, key, 'claim'), claimSchema)
}

/** Gives the claim under which this process may do the task, or nothing if the task has begun somewhere else. */
export function claimTask(home: string, { task, key, claim }: Assignment, hasLog: boolean): string | undefined {
  const inode = inodeOf(task.workspace)
  const own = readClaim(home, key)
  const beganElsewhere = claim !== undefined && claim !== own?.id && !(claim === 'unknown' && hasLog)
  const isOtherFolder = hasLog && own !== undefined && own.inode !== inode
  // A task on a clone loses nothing by starting again, in a clone of its own.
  if ((beganElsewhere || isOtherFolder) && task.workspace.kind !== 'clone') return undefined
  const id = own?.id ?? randomUUID()
  writeJsonFile(taskFile(home, key, 'claim'), { id, inode })
  return id
}

/** Two machines that mount one folder see the same number. Two copies of it almost never have the same. */
function inodeOf(workspace: Workspace): number | undefined {
  return workspace.kind === 'folder' ? statIfReachable(workspace.path)?.ino : undefined
}
