// dsh worker: takes tasks from Temporal, and does each as a local batch would.

import { hostname } from 'node:os'
import type { Context } from '@temporalio/activity'
import pLimit, { type LimitFunction } from 'p-limit'
import { z } from 'zod'
import { distFile } from '../../../base/dist.ts'
import { isWider, narrowest } from '../../../base/modes.ts'
import { configuredMode } from '../../../presets/configure.ts'
import { type Mode, modes } from '../../../seams/agent.ts'
import { warn } from '../../render/style.ts'
import { Budget } from '../budget.ts'
import type { TaskHost } from '../host.ts'
import { clonesFolder, defaultJobs, type RunnerFlags } from '../options.ts'
import { note } from '../progress.ts'
import { outcomeOf } from '../report.ts'
import { runTask, type TaskOptions } from '../run-task.ts'
import { keySchema, taskSchema } from '../task.ts'
import { defaultQueue, explainMissing, explainUnreachable, homeIdOf, serverOf } from './connection.ts'
import { type Activities, homeQueue, type Job, type Origin, type Summary } from './messages.ts'
import { sealPiece } from './sealed.ts'

const heartbeatMs = 1000

const amount = z.number().optional()
/** Whoever can reach the queue can send a job, so it may not name a file of configuration, a server or a wider mode. */
const jobSchema = z.object({
  key: keySchema,
  claim: z.string().optional(),
  task: taskSchema,
  limits: z.object({ tokens: amount, cost: amount }),
  settings: z.object({
    preset: z
      .string()
      .regex(/^[\w-]+$/)
      .optional(),
    model: z.string().optional(),
    mode: z.enum(modes),
    engine: z.enum(['isolated-vm', 'quickjs']).optional(),
    timeout: amount,
    maxSteps: amount,
    maxTokens: amount,
    maxCost: amount,
  }),
})

interface Workplace {
  host: TaskHost
  flags: RunnerFlags
  homeId: string
  widestMode: Mode
  /** Keeps the tasks from both of the worker's queues within `--jobs`. */
  limit: LimitFunction
}

/** Resolves once the worker has been told to stop, and has. */
export async function serveTasks(address: string, flags: RunnerFlags, host: TaskHost): Promise<void> {
  const [{ DefaultLogger, NativeConnection, Runtime, Worker }, { Context }] = await Promise.all([
    import('@temporalio/worker'),
    import('@temporalio/activity'),
  ]).catch(explainMissing(['@temporalio/worker', '@temporalio/workflow', '@temporalio/activity']))
  // The bundler inside the SDK uses what Node has deprecated, and the user can do nothing about that.
  process.noDeprecation = true
  Runtime.install({
    logger: new DefaultLogger('WARN', ({ message }) => {
      // The worker for the home's queue is meant to have none.
      if (!message.startsWith('No workflows registered')) warn(`Temporal: ${message}`)
    }),
    telemetryOptions: { logging: { filter: { core: 'ERROR' }, forward: {} } },
  })
  const { home } = host.harness.environment
  const { namespace, options } = serverOf(address, host.harness)
  const { queue = defaultQueue, jobs = defaultJobs, grace = 0 } = flags
  const place = { host, flags, limit: pLimit(jobs), homeId: homeIdOf(home), widestMode: await configuredMode(flags) }
  const activities: Activities = {
    runTask: (job) => doJob(job, Context.current(), place),
    readPiece: (request) => sealPiece(home, hostname(), request),
  }
  const connection = await NativeConnection.connect(options).catch(explainUnreachable(address))
  try {
    const common = {
      connection,
      namespace,
      activities,
      maxHeartbeatThrottleInterval: heartbeatMs,
      shutdownGraceTime: grace * 1000,
    }
    const workers = await Promise.all([
      Worker.create({
        ...common,
        taskQueue: queue,
        workflowsPath: distFile('temporal-workflows.js'),
        maxConcurrentActivityTaskExecutions: jobs,
        // This is how long a batch stands still when the worker that held its workflow has died.
        stickyQueueScheduleToStartTimeout: '3 seconds',
        maxCachedWorkflows: 50,
      }),
      Worker.create({
        ...common,
        taskQueue: homeQueue(queue, place.homeId),
        maxConcurrentActivityTaskExecutions: 1000,
      }),
    ])
    note(`Taking tasks from the queue ${queue} at ${address}, ${jobs} at a time, in mode ${place.widestMode} at most.`)
    await Promise.all(workers.map((worker) => worker.run()))
  } finally {
    await connection.close().catch(() => {})
  }
}

async function doJob(given: Job, activity: Context, place: Workplace): Promise<Summary> {
  const job = jobSchema.parse(given)
  const signal = activity.cancellationSignal
  let origin: Origin | undefined
  const heartbeats = setInterval(() => activity.heartbeat(origin), heartbeatMs)
  try {
    const result = await place.limit(runTask, job, {
      host: place.host,
      ...settingsOf(job.settings, place),
      clones: clonesFolder(place.flags),
      budget: new Budget(job.limits),
      signal,
      async onClaimed(claim: string) {
        origin = { claim, home: place.homeId }
        // Unlike the activity's own heartbeat, this one is confirmed. It fails if the task has gone to another worker.
        await activity.client.activity.heartbeat(activity.info.taskToken, origin)
      },
    })
    note(`${job.task.name}: ${outcomeOf(result)}`)
    const { status, tokens, cost } = result
    const handedBack = status === 'unfinished' && signal.aborted
    return { key: job.key, status, tokens, cost, claim: result.claim, home: place.homeId, hasResult: true, handedBack }
  } finally {
    clearInterval(heartbeats)
  }
}

/** The batch's flags go over the worker's, except that they can only narrow its mode. */
function settingsOf(
  { mode, ...asked }: z.infer<typeof jobSchema>['settings'],
  { flags, widestMode }: Workplace,
): Pick<TaskOptions, 'settings' | 'widestMode' | 'warnings'> {
  const narrowed = `It asks for mode ${mode}, and ran in ${widestMode}, which is the most that its worker allows.`
  return {
    settings: { ...flags, ...asked, ...(isWider(widestMode, mode) && { mode }) },
    widestMode: narrowest(mode, widestMode),
    warnings: isWider(mode, widestMode) ? [narrowed] : [],
  }
}
