import { mkdtemp, realpath, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { z } from 'zod'
import { DshError, type Plugin } from '../../kernel/index.ts'
import type { StartOptions } from '../../presets/start.ts'
import type { Harness } from '../../seams/harness.ts'
import type { SessionController } from '../../session/controller.ts'
import { Transcript } from '../../session/views/transcript.ts'
import { withSession } from '../cli/commands/shared.ts'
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
export async function attempt(run: Attempt, skip: string[], signal: AbortSignal): Promise<Outcome> {
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'dsh-eval-')))
  try {
    const options = await prepare(run.task, scratch, run.options, skip, signal)
    const standIn = run.standIn?.(scratch)
    const plugins = standIn ? [standIn.plugin] : []
    const outcome = await withSession({ ...options, plugins }, (session) => measure(run.task, session, signal))
    return standIn?.conclude(outcome) ?? outcome
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 })
  }
}

async function measure(task: Task, session: SessionController, signal: AbortSignal): Promise<Outcome> {
  const { agent, harness } = session
  signal.throwIfAborted()
  const started = performance.now()
  const turn = await session.ask({ text: task.prompt }, { signal })
  const timeMs = Math.round(performance.now() - started)
  signal.throwIfAborted()
  const { mask } = harness.service('secrets')
  if (turn.code?.startsWith('model-') && turn.code !== 'model-overflow')
    throw new DshError(turn.code, mask(turn.message ?? turn.code))
  const problem = turn.reason === 'done' ? await check(task, turn.text, harness, signal) : (turn.message ?? turn.reason)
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
    timeMs,
    answer: mask(turn.text),
    session: header.id,
  }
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
