// What a client remembers of a batch that it gave to Temporal, so that it can go away and attach again.
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { z } from 'zod'
import { readJsonFile, writeJsonFile } from '../../../base/user-files.ts'
import type { BatchPlan } from '../plan.ts'
import type { BatchInput, Page } from './messages.ts'

const submissionSchema = z.object({
  address: z.string(),
  queue: z.string(),
  workflowId: z.string(),
  input: z.custom<BatchInput>(),
  pages: z.array(z.custom<Page>()),
  /** Whether the workflow has every page. It starts no task before that. */
  sent: z.boolean(),
})

export type Submission = z.infer<typeof submissionSchema>

const fileOf = (plan: BatchPlan): string => join(plan.folder, 'temporal.json')

export function readSubmission(plan: BatchPlan): Submission | undefined {
  return readJsonFile(fileOf(plan), submissionSchema)
}

export function saveSubmission(plan: BatchPlan, submission: Submission): void {
  writeJsonFile(fileOf(plan), submission)
}

export function forgetSubmission(plan: BatchPlan): void {
  rmSync(fileOf(plan), { force: true })
}
