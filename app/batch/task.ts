import { createHash } from 'node:crypto'
import { z } from 'zod'

export const workspaceSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('folder'), path: z.string() }),
  z.object({ kind: z.literal('clone'), url: z.string(), branch: z.string().optional() }),
  z.object({ kind: z.literal('remote'), url: z.string() }),
])

/** A task with its defaults filled in and its program read. It is a schema because workers get it over the wire. */
export const taskSchema = z.object({
  name: z.string(),
  workspace: workspaceSchema,
  program: z.string().optional(),
  prompt: z.string().optional(),
  check: z.string().optional(),
})

/** The name of one run of a task. It is the id of the run's session, and names the files that are kept for it. */
export const keySchema = z.string().regex(/^[0-9a-f]{16}$/)

export type Workspace = z.infer<typeof workspaceSchema>
export type Task = z.infer<typeof taskSchema>

/** A task that is to be done now. */
export interface Assignment {
  task: Task
  key: string
  /** The claim under which it has begun before, if it has. See claims.ts. */
  claim?: string
}

export function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex')
}
