// dsh worker: takes tasks from Temporal, and does each as a local batch would.
import { hostname } from 'node:os'
import type { Context } from '@temporalio/activity'
import { z } from 'zod'
import { distFile } from '../../../base/dist.ts'
import { isWider } from '../../../base/modes.ts'
import { configuredMode, type Settings } from '../../../presets/configure.ts'
import { type Mode, modes } from '../../../seams/agent.ts'
import { warn } from '../../render/style.ts'
import { Budget } from '../budget.ts'
import type { TaskHost } from '../host.ts'
import { clonesFolder, defaultJobs, type RunnerFlags } from '../options.ts'
import { note } from '../progress.ts'
import { outcomeOf } from '../report.ts'
import { runTask } from '../run-task.ts'
import { keySchema, taskSchema } from '../task.ts'
import { defaultQueue, explainMissing, explainUnreachable, homeIdOf, serverOf } from './connection.ts'
import { type Activities, homeQueue, type Job, type Summary } from './messages.ts'
import { sealPiece } from './sealed.ts'

const heartbeatMs = 1000
/** How long running tasks get to finish when the worker is told to stop. After that they are handed back. */
const graceMs = 10_000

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
  const place = { host, flags, homeId: homeIdOf(home), widestMode: await configuredMode(flags) }
  const { queue = defaultQueue, jobs = defaultJobs } = flags
  const activities: Activities = {
    runTask: (job) => doJob(job, Context.current(), place),
    readPiece: (request) => sealPiece(home, hostname(), request),
  }
  const connection = await NativeConnection.connect(options).catch(explainUnreachable(address))
  try {
    const workers = await Promise.all([
      Worker.create({
        connection,
        namespace,
        taskQueue: queue,
        workflowsPath: distFile('temporal-workflows.js'),
        activities: { runTask: activities.runTask },
        maxConcurrentActivityTaskExecutions: jobs,
        maxHeartbeatThrottleInterval: heartbeatMs,
        shutdownGraceTime: graceMs,
        // This is how long a batch stands still when the worker that held its workflow has died.
        stickyQueueScheduleToStartTimeout: '3 seconds',
        maxCachedWorkflows: 50,
      }),
      Worker.create({
        connection,
        namespace,
        taskQueue: homeQueue(queue, place.homeId),
        activities: { readPiece: activities.readPiece },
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
  let { claim } = job
  const heartbeats = setInterval(() => activity.heartbeat(claim), heartbeatMs)
  try {
    const result = await runTask(job, {
      host: place.host,
      ...settingsOf(job.settings, place),
      clones: clonesFolder(place.flags),
      budget: new Budget(job.limits),
      signal,
      async onClaimed(own) {
        claim = own
        // Unlike the activity's own heartbeat, this one is confirmed. It fails if the task has gone to another worker.
        await activity.client.activity.heartbeat(activity.info.taskToken, claim)
      },
    })
    note(`${job.task.name}: ${outcomeOf(result)}`)
    const { status, tokens, cost } = result
    const handedBack = status === 'unfinished' && signal.aborted
    return { key: job.key, status, tokens, cost, claim: result.claim, home: place.homeId, handedBack }
  } finally {
    clearInterval(heartbeats)
  }
}

/** The batch's flags go over the worker's, except that they can only narrow its mode. */
function settingsOf(
  { mode, ...asked }: z.infer<typeof jobSchema>['settings'],
  { flags, widestMode }: Workplace,
): { settings: Settings; warnings: string[] } {
  const narrowed = `It asks for mode ${mode}, and ran in ${widestMode}, which is the most that its worker allows.`
  return {
    settings: { ...flags, ...asked, ...(isWider(widestMode, mode) && { mode }) },
    warnings: isWider(mode, widestMode) ? [narrowed] : [],
  }
}
