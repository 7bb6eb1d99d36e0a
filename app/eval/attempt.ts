import { cp, mkdir, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { DshError } from '../../kernel/index.ts'
import type { StartOptions } from '../../presets/start.ts'
import type { Harness } from '../../seams/harness.ts'
import type { SessionController } from '../../session/controller.ts'
import { Transcript } from '../../session/views/transcript.ts'
import { withSession } from '../cli/commands/shared.ts'
import type { Task } from './suite.ts'

export const outcomeSchema = z.object({
  success: z.boolean(),
  /** Why it did not succeed. */
  problem: z.string().optional(),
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

/** Does a task on a scratch copy. Throws if the run says nothing of the model: it was interrupted, or got no reply. */
export async function attempt(task: Task, options: Options, skip: string[], signal: AbortSignal): Promise<Outcome> {
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'dsh-eval-')))
  const cwd = join(scratch, 'work')
  try {
    // Otherwise a relative link would be made to point back into the original.
    await cp(task.workspace, cwd, { recursive: true, verbatimSymlinks: true, filter: (path) => !skip.includes(path) })
    for (const [name, content] of Object.entries(task.files)) {
      await mkdir(dirname(join(cwd, name)), { recursive: true })
      await rm(join(cwd, name), { force: true })
      await writeFile(join(cwd, name), content)
    }
    return await withSession({ ...options, cwd }, (session) => measure(task, session, signal))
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
  const { cwd } = harness.environment
  const env = { DSH_ANSWER_FILE: join(cwd, '../answer'), DSH_ORIGINAL: task.workspace, DSH_SUITE: task.folder }
  await writeFile(env.DSH_ANSWER_FILE, answer)
  const child = await harness.service('subprocess').spawn({ argv: ['sh', '-ec', task.check], cwd, env, stdin: true })
  let output = ''
  const drained = [child.stdout, child.stderr].map((stream) => {
    stream.setEncoding('utf8').on('data', (text) => {
      output = (output + text).slice(-1000)
    })
    return new Promise((closed) => stream.on('close', closed))
  })
  child.stdin?.end(answer)
  const late = sleep(task.checkSeconds * 1000, 'late', { signal, ref: false })
  const exitCode = await Promise.race([child.exited, late]).finally(child.kill)
  if (exitCode === 0) return undefined
  if (exitCode === 'late') return `The check took longer than ${task.checkSeconds} s (checkSeconds).`
  await Promise.race([Promise.all(drained), sleep(200)])
  return `The check failed (exit ${exitCode ?? 'by a signal'}). ${output}`.trim()
}
