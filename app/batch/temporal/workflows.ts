// The code that Temporal runs and replays. It is built on its own, and can import only types and messages.ts.
//
// One history has room for a few thousand activities, so the tasks arrive in pages, by signal. The batch's workflow runs
// a child for each page in turn, and the child runs each task as an activity.
//
// A batch that is under way is replayed by whichever worker takes it next. Guard any change to the order of the commands
// here with Temporal's `patched()`.
import {
  ActivityCancellationType,
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  executeChild,
  isCancellation,
  proxyActivities,
  setHandler,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow'
import type { Limits, Spending } from '../budget.ts'
import {
  type Activities,
  type BatchInput,
  homeQueue,
  type Job,
  type PackedTask,
  type Page,
  type Piece,
  type PieceRequest,
  pageWorkflowId,
  type Summary,
} from './messages.ts'

/** A task that has outlasted this many workers may be what kills them. */
const maxDeaths = 4

const { runTask } = proxyActivities<Activities>({
  startToCloseTimeout: '30 days',
  heartbeatTimeout: '15 seconds',
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  // `doTask` tries again by itself, so that the claim of a dead worker is in the history and reaches the client.
  retry: { maximumAttempts: 1 },
})

const isCancelled = (): boolean => CancellationScope.current().consideredCancelled

/** Gives the number of pages that it began, which is less than all only if it was cancelled. */
export async function dshBatch(input: BatchInput): Promise<number> {
  const pages = new Map<number, Page>()
  setHandler(defineSignal<[number, Page]>('page'), (index, page) => void pages.set(index, page))
  let { left } = input
  let begun = 0
  try {
    await condition(() => pages.size === input.pageCount)
    for (const [index, page] of [...pages].sort(([a], [b]) => a - b)) {
      if (isCancelled()) break
      begun++
      const workflowId = pageWorkflowId(workflowInfo().workflowId, index)
      left = (await executeChild(dshPage, { workflowId, args: [{ ...input, left }, page] })).left
    }
  } catch (error) {
    if (!isCancellation(error)) throw error
  }
  return begun
}

/** When it is cancelled it still completes, so that the client learns which tasks have begun. */
export async function dshPage(input: BatchInput, page: Page): Promise<{ summaries: Summary[]; left: Limits }> {
  const summaries: Summary[] = []
  setHandler(defineQuery<Summary[], [number]>('summaries'), (from) => summaries.slice(from))
  let { left } = input
  const waiting = page.tasks.values()
  async function takeTasks(): Promise<void> {
    for (const packed of waiting) {
      if (isCancelled()) return
      const { spent = { tokens: 0, cost: 0 } } = packed
      const job = { ...unpack(packed, page), settings: input.settings, limits: add(left, spent, 1) }
      const summary = await doTask(job, spent)
      left = add(add(left, spent, 1), summary, -1)
      summaries.push(summary)
    }
  }
  await Promise.all(page.tasks.slice(0, input.jobs).map(takeTasks))
  return { summaries, left }
}

async function doTask(job: Job, { tokens, cost }: Spending): Promise<Summary> {
  let { claim } = job
  for (let deaths = 0; deaths < maxDeaths && !isCancelled(); ) {
    try {
      const summary = await runTask({ ...job, claim })
      if (!summary.handedBack) return summary
      claim = summary.claim
    } catch (error) {
      // An activity that a worker has taken ends with a summary or a time-out, so this one never began.
      if (isCancellation(error)) break
      const { cause } = error as Error
      claim = cause instanceof TimeoutFailure ? ((cause.lastHeartbeatDetails as string) ?? claim) : (claim ?? 'unknown')
      deaths++
    }
  }
  return { key: job.key, status: 'unfinished', tokens, cost, claim }
}

function unpack(
  { key, claim, name, workspace, ...at }: PackedTask,
  { texts }: Page,
): Pick<Job, 'key' | 'claim' | 'task'> {
  const [program, prompt, check] = [at.program, at.prompt, at.check].map((index) => texts[index ?? -1])
  return { key, claim, task: { name, workspace, program, prompt, check } }
}

function add({ tokens, cost }: Limits, amount: Spending, sign: 1 | -1): Limits {
  return {
    tokens: tokens === undefined ? undefined : tokens + sign * amount.tokens,
    cost: cost === undefined ? undefined : cost + sign * amount.cost,
  }
}

/** Fetches one piece of a result from a worker of the home that has it. */
export function dshCollect(home: string, request: PieceRequest): Promise<Piece> {
  const { readPiece } = proxyActivities<Activities>({
    taskQueue: homeQueue(workflowInfo().taskQueue, home),
    scheduleToCloseTimeout: '15 seconds',
    retry: { maximumAttempts: 2 },
  })
  return readPiece(request)
}
