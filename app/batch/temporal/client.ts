// dsh batch --temporal: gives a batch to workers, or attaches to the one that was given earlier.
import { randomUUID } from 'node:crypto'
import type { Client } from '@temporalio/client'
import { DshError } from '../../../kernel/index.ts'
import { configuredMode } from '../../../presets/configure.ts'
import type { Harness } from '../../../seams/harness.ts'
import { interruption } from '../../cli/commands/shared.ts'
import { confirmAtTerminal } from '../../render/ask.ts'
import { warn } from '../../render/style.ts'
import type { Limits, Spending } from '../budget.ts'
import type { RunnerFlags } from '../options.ts'
import type { BatchPlan } from '../plan.ts'
import { note } from '../progress.ts'
import { readResult } from '../results.ts'
import type { Assignment } from '../task.ts'
import { Collector } from './collect.ts'
import { defaultQueue, explainMissing, explainUnreachable, ignore, serverOf } from './connection.ts'
import { follow } from './follow.ts'
import type { TaskSettings } from './messages.ts'
import { pagesOf } from './pages.ts'
import { forgetSubmission, readSubmission, type Submission, saveSubmission } from './submission.ts'
import type { dshBatch } from './workflows.ts'

const defaultJobs = 32
const workerFlags = {
  baseUrl: '--base-url',
  patch: '--patch',
  profile: '--profile',
  mcpConfig: '--mcp-config',
  openapi: '--openapi',
  addDir: '--add-dir',
  trust: '--trust',
  clones: '--clones',
} as const

interface ClientFlags extends RunnerFlags {
  cancel?: boolean
}

interface Work {
  assignments: Assignment[]
  limits: Limits
  spent: ReadonlyMap<string, Spending>
}

/** `planWork` is called only if no earlier workflow is still to be followed. Gives whether the user interrupted. */
export async function followOnWorkers(
  plan: BatchPlan,
  flags: ClientFlags,
  harness: Harness,
  planWork: () => Work,
): Promise<boolean> {
  const { Client, Connection } = await import('@temporalio/client').catch(explainMissing(['@temporalio/client']))
  const { temporal: address = '' } = flags
  const { namespace, options } = serverOf(address, harness)
  const earlier = readSubmission(plan)
  if (earlier && earlier.address !== address)
    throw new DshError('usage', `This batch was given to Temporal at ${earlier.address}. Name that with --temporal.`)
  if (flags.cancel && !earlier)
    throw new DshError('usage', 'This batch is not with workers, so there is nothing to cancel.')
  const connection = await Connection.connect(options).catch(explainUnreachable(address))
  try {
    const client = new Client({ connection, namespace })
    const submission = earlier ?? (await prepare(planWork(), { ...flags, temporal: address }, harness))
    const collector = new Collector(client, submission.queue, plan.home)
    await collectLeftOver(plan, collector)
    if (submission.pages.length === 0) return false
    if (earlier) note('This batch is with workers already. Changes to its file or flags apply when it is next run.')
    if (!submission.sent) await send(client, plan, submission)
    await noteWorkers(client, submission)
    return await followUntilLeft(client, plan, submission, collector, flags.cancel ?? false)
  } finally {
    await connection.close()
  }
}

async function prepare(
  { assignments, limits, spent }: Work,
  flags: ClientFlags & { temporal: string },
  harness: Harness,
): Promise<Submission> {
  const { mask } = harness.service('secrets')
  const leaking = assignments.find(({ task }) => mask(JSON.stringify(task)) !== JSON.stringify(task))
  if (leaking)
    throw new DshError(
      'usage',
      `Task ${leaking.task.name} holds one of your keys, which would stay in Temporal's history. Take it out.`,
    )
  const pages = pagesOf(assignments, spent)
  const left = (measure: keyof Spending): number | undefined => {
    const limit = limits[measure]
    return limit === undefined ? undefined : [...spent.values()].reduce((rest, used) => rest - used[measure], limit)
  }
  const input = {
    pageCount: pages.length,
    jobs: flags.jobs ?? defaultJobs,
    settings: await settingsOf(flags),
    left: { tokens: left('tokens'), cost: left('cost') },
  }
  const { temporal: address, queue = defaultQueue } = flags
  return { address, queue, workflowId: `dsh-batch-${randomUUID()}`, input, pages, sent: false }
}

async function settingsOf(flags: ClientFlags): Promise<TaskSettings> {
  const { preset, model, engine, timeout, maxSteps, maxTokens, maxCost } = flags
  if (preset !== undefined && !/^[\w-]+$/.test(preset))
    throw new DshError(
      'usage',
      'With --temporal, --preset takes the name of a preset that the workers have, not a file.',
    )
  const ignored = Object.entries(workerFlags).flatMap(([key, flag]) => (Reflect.get(flags, key) ? flag : []))
  if (ignored.length > 0) warn(`Workers use their own ${ignored.join(', ')}. What is given here has no effect on them.`)
  return { preset, model, mode: await configuredMode(flags), engine, timeout, maxSteps, maxTokens, maxCost }
}

/** Each part may be repeated, so a client that was killed halfway only has to send it all again. */
async function send(client: Client, plan: BatchPlan, submission: Submission): Promise<void> {
  const { workflowId, queue, input, pages } = submission
  saveSubmission(plan, submission)
  await client.workflow
    .start<typeof dshBatch>('dshBatch', {
      workflowId,
      taskQueue: queue,
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      args: [input],
    })
    .catch(ignore('WorkflowExecutionAlreadyStartedError'))
  const workflow = client.workflow.getHandle(workflowId)
  for (const [index, page] of pages.entries())
    await workflow.signal('page', index, page).catch(ignore('WorkflowNotFoundError'))
  saveSubmission(plan, { ...submission, sent: true })
}

async function noteWorkers(client: Client, { workflowId, queue, address }: Submission): Promise<void> {
  note(`The workflow is ${workflowId}.`)
  const { namespace } = client.options
  const { pollers } = await client.workflowService.describeTaskQueue({ namespace, taskQueue: { name: queue } })
  const queueFlag = queue === defaultQueue ? '' : ` --queue ${queue}`
  if (pollers.length === 0) warn(`No worker has come yet. Start one with: dsh worker --temporal ${address}${queueFlag}`)
}

/** Results that an earlier run could not fetch. */
async function collectLeftOver({ home, keys }: BatchPlan, collector: Collector): Promise<void> {
  const collecting = keys.flatMap((key) => {
    const result = readResult(home, key)
    return result?.heldBy ? collector.collect({ ...result, key, home: result.heldBy }) : []
  })
  await Promise.all(collecting)
}

async function followUntilLeft(
  client: Client,
  plan: BatchPlan,
  submission: Submission,
  collector: Collector,
  cancels: boolean,
): Promise<boolean> {
  const following = { client, collector, home: plan.home }
  const signal = interruption()
  if (!cancels) await follow(submission, { ...following, signal }).catch(ignore('AbortError'))
  const wasInterrupted = signal.aborted
  if (wasInterrupted && !(await confirmAtTerminal('Cancel the batch? Otherwise the workers go on with it.'))) {
    note('The workers go on. Run the same command to attach again, or add --cancel to stop them.')
    return true
  }
  if (cancels || wasInterrupted) {
    note('Cancelling. Running tasks are suspended, and can go on later.')
    // A workflow that has just ended cannot be cancelled, and need not be.
    await client.workflow.getHandle(submission.workflowId).cancel().catch(ignore('WorkflowNotFoundError'))
    await follow(submission, { ...following, signal: new AbortController().signal })
  }
  forgetSubmission(plan)
  return wasInterrupted
}
