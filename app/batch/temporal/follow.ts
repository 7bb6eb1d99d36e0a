// Follows the workflows of a batch to their end, and collects each result as it comes.

import { setTimeout } from 'node:timers/promises'
import type { Client, WorkflowExecutionStatusName } from '@temporalio/client'
import { readClaim } from '../claims.ts'
import { progressOf } from '../progress.ts'
import type { Collector } from './collect.ts'
import { ignore } from './connection.ts'
import { type PackedTask, type Page, pageWorkflowId, type Summary } from './messages.ts'
import type { Submission } from './submission.ts'
import type { dshBatch, dshPage } from './workflows.ts'

const pollMs = 300
/** A query needs a worker, and there may be none just now. */
const queryMs = 3000

interface Following {
  client: Client
  collector: Collector
  home: string
  signal: AbortSignal
}

export async function follow({ workflowId, pages }: Submission, following: Following): Promise<void> {
  const report = progressOf(pages.reduce((count, { tasks }) => count + tasks.length, 0))
  for (const [index, page] of pages.entries()) {
    const tasks = new Map(page.tasks.map((task) => [task.key, task]))
    for await (const summaries of summariesOf(workflowId, index, page, following)) {
      const collecting = summaries.map(async (summary) => {
        const task = tasks.get(summary.key)
        if (tasks.delete(summary.key) && task) report(task.name, await following.collector.collect(summary))
      })
      await Promise.all(collecting)
    }
  }
}

/** A summary may come more than once. */
async function* summariesOf(
  batchId: string,
  index: number,
  page: Page,
  { client, home, signal }: Following,
): AsyncGenerator<Summary[]> {
  const child = client.workflow.getHandle<typeof dshPage>(pageWorkflowId(batchId, index))
  for (let seen = 0; ; await setTimeout(pollMs, undefined, { signal })) {
    const batchStatus = await statusOf(client, batchId)
    const status = await statusOf(client, child.workflowId)
    if (status === 'COMPLETED') return yield (await child.result()).summaries
    if (status === 'RUNNING') {
      const query = (): Promise<Summary[]> => child.query('summaries', seen)
      const summaries = await client.withDeadline(Date.now() + queryMs, query).catch(() => [])
      seen += summaries.length
      yield summaries
    } else if (status !== undefined || batchStatus !== 'RUNNING') {
      const begun =
        batchStatus === 'COMPLETED' ? await client.workflow.getHandle<typeof dshBatch>(batchId).result() : Infinity
      return yield index < begun ? page.tasks.map((task) => lostSummary(task, home)) : []
    }
  }
}

/** For a task whose workflow was terminated, or whose history Temporal has deleted. It may have begun anywhere. */
function lostSummary({ key, claim, spent }: PackedTask, home: string): Summary {
  return {
    key,
    status: 'unfinished',
    tokens: 0,
    cost: 0,
    ...spent,
    claim: claim ?? readClaim(home, key)?.id ?? 'unknown',
  }
}

/** Nothing for a workflow that has not started, or that is past the namespace's retention. */
async function statusOf(client: Client, id: string): Promise<WorkflowExecutionStatusName | undefined> {
  const description = await client.workflow.getHandle(id).describe().catch(ignore('WorkflowNotFoundError'))
  return description?.status.name
}
