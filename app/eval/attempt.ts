import { mkdtemp, realpath, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { z } from 'zod'
import { lastOf } from '../../base/events.ts'
import { DshError, type Plugin } from '../../kernel/index.ts'
import type { StartOptions } from '../../presets/start.ts'
import type { Harness } from '../../seams/harness.ts'
import type { SessionController } from '../../session/controller.ts'
import { Transcript } from '../../session/views/transcript.ts'
import type { TaskHost } from '../batch/host.ts'
import type { Step } from '../batch/step-log.ts'
import { doWork } from '../batch/steps.ts'
import { warn } from '../render/style.ts'
import { prepare, runScript, variablesOf } from './scratch.ts'
import type { Task } from './suite.ts'

export const outcomeSchema = z.object({
  success: z.boolean(),
  /** Why it did not succeed. */
  problem: z.string().optional(),
  /** A replay did not go as its recording did. */
  diverged: z.boolean().optional(),
  /** A replay failed, and so had the run that was recorded. */
  failedAsRecorded: z.boolean().optional(),
  requests: z.number(),
  inputTokens: z.number(),
  outputTokens: z.number(),
  cacheReadTokens: z.number(),
  timeMs: z.number(),
  answer: z.string(),
  session: z.string(),
})

export type Outcome = z.infer<typeof outcomeSchema>
export type Options = Omit<StartOptions, 'onWarning'>

/** Plays or records the model's part in one run. */
export interface ModelStandIn {
  plugin: Plugin
  /** Called once the run has ended. It may amend the outcome. */
  conclude(outcome: Outcome): Outcome
}

export interface Attempt {
  task: Task
  options: Options
  standIn?(scratch: string): ModelStandIn
}

/** Does a task on a scratch copy. Throws if the run says nothing of the model: it was interrupted, or got no reply. */
export async function attempt(run: Attempt, host: TaskHost, skip: string[], signal: AbortSignal): Promise<Outcome> {
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'dsh-eval-')))
  try {
    const options = await prepare(run.task, scratch, run.options, skip, signal)
    const standIn = run.standIn?.(scratch)
    const plugins = standIn ? [standIn.plugin] : []
    const outcome = await host.withSession({ ...options, plugins, onWarning: warn }, (session) =>
      measure(run.task, session, signal),
    )
    return standIn?.conclude(outcome) ?? outcome
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 })
  }
}

async function measure(task: Task, session: SessionController, signal: AbortSignal): Promise<Outcome> {
  const { agent, harness } = session
  signal.throwIfAborted()
  const { mask } = harness.service('secrets')
  const work = { prompt: task.prompt, check: (answer: string) => checkStep(task, answer, harness, signal) }
  const { problem, answer } = await doWork(session, work, signal).catch((error) => {
    throw error instanceof DshError ? new DshError(error.code, mask(error.message)) : error
  })
  signal.throwIfAborted()
  const { history, header } = agent.session
  const { inputTokens, outputTokens, cacheReadTokens } = new Transcript(agent.session.read()).usage
  return {
    success: problem === undefined,
    problem: problem && mask(problem),
    requests: history.filter(({ type }) => type === 'assistant/message' || type === 'usage/extra').length,
    inputTokens,
    outputTokens,
    cacheReadTokens,
    timeMs: (lastOf(history, 'turn/end')?.time ?? 0) - (lastOf(history, 'turn/start')?.time ?? 0),
    answer: mask(answer),
    session: header.id,
  }
}

/** Unlike that of a batch, the check is the suite's own script: it runs outside the sandbox, and gets the answer. */
function checkStep(task: Task, answer: string, harness: Harness, signal: AbortSignal): Step {
  const run = async () => ({ problem: await check(task, answer, harness, signal), text: '' })
  return { kind: 'check', input: task.check, start: run, resume: run }
}

/** Gives what is wrong, or nothing if the check passes. */
async function check(task: Task, answer: string, harness: Harness, signal: AbortSignal): Promise<string | undefined> {
  const { cwd, home } = harness.environment
  const scratch = dirname(cwd)
  const env = { ...variablesOf(task, scratch, home), DSH_ANSWER_FILE: join(scratch, 'answer') }
  await writeFile(env.DSH_ANSWER_FILE, answer)
  const script = { text: task.check, env, input: answer, seconds: task.checkSeconds }
  const { exitCode, output } = await runScript(script, harness, signal)
  if (exitCode === 0) return undefined
  if (exitCode === 'late') return `The check took longer than ${task.checkSeconds} s (checkSeconds).`
  return `The check failed (exit ${exitCode ?? 'by a signal'}). ${output}`.trim()
}
