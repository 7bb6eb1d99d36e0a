import { z } from 'zod'
import { definePlugin } from '../../kernel/index.ts'
import type { Call } from '../../seams/tools.ts'
import { type Background, Backgrounds } from './background.ts'
import { type WatchedCommand, watchPipeline } from './pipeline-status.ts'
import { escalate, renderOutput, startShell } from './shell.ts'

const output = z.object({
  running: z.boolean(),
  exitCode: z.number().nullable(),
  stdout: z.string(),
  stderr: z.string(),
})
type State = z.input<typeof output>

const watchers = new WeakMap<Background, WatchedCommand>()

function stateOf(job: Background): State {
  const { stdout, stderr } = job.take()
  return { running: job.running, exitCode: job.exitCode, stdout, stderr: watchers.get(job)?.strip(stderr) ?? stderr }
}

const render = (state: State): string => renderOutput(state, state.running ? 'running' : `exit ${state.exitCode}`)

/** The end of a job is logged whether or not anybody looks, so that a report cannot miss its failure. */
async function logEnd(call: Call, id: string, job: Background, watched: WatchedCommand): Promise<void> {
  await job.ended
  const { exitCode, lastOutput } = job
  const { command, workdir } = call.args as { command: string; workdir?: string }
  const pipeline = exitCode === 0 ? watched.failure(lastOutput.stderr) : undefined
  const failed = exitCode !== 0 || pipeline !== undefined
  // This is not a call's result, so it would get past a user's hook that redacts results.
  const isShown = failed && !call.agent.ctx.bail('tools/hooked')
  const output = isShown ? { stdout: lastOutput.stdout, stderr: watched.strip(lastOutput.stderr) } : undefined
  call.agent.session.append('job/end', {
    id,
    startedBy: call.id,
    line: call.line,
    command,
    workdir,
    exitCode,
    pipeline,
    output,
  })
}

export default definePlugin({
  name: 'jobs',
  inject: ['tools', 'fs', 'subprocess'],
  apply(ctx) {
    const jobs = new Backgrounds('job')
    ctx.effect(() => () => jobs.end())
    ctx.on('agent/closing', (agent) => jobs.end(agent))
    ctx.tools.register(ctx, {
      name: 'job_start',
      description:
        'Starts a shell command in the background. It ends with the session. expose opens a port to the user.',
      input: z.object({
        command: z.string(),
        description: z.string().optional(),
        workdir: z.string().optional(),
        expose: z.int().min(1).max(65_535).optional(),
        escalate,
      }),
      output: z.object({ id: z.string() }),
      access: ({ command, escalate, expose }) => ({
        command,
        escalate: expose ? { ...(escalate ?? { reason: 'to show its server to you', hosts: [] }), expose } : escalate,
        background: true,
      }),
      async run({ command, workdir }, { call }) {
        const watched = watchPipeline(command)
        const id = await jobs.start(call, () => startShell(ctx, call, { command: watched.script, workdir }))
        const job = jobs.get(call, id)
        watchers.set(job, watched)
        // A log that cannot be written fails the next call.
        logEnd(call, id, job, watched).catch(() => {})
        return { id }
      },
    })
    ctx.tools.register(ctx, {
      name: 'job_output',
      description: "A job's output since the last look, after waiting up to waitMs for it to end.",
      input: z.object({ id: z.string(), waitMs: z.number().min(0).optional() }),
      output,
      render,
      readOnly: true,
      async run({ id, waitMs = 0 }, { call, signal }) {
        const job = jobs.get(call, id)
        await job.wait(waitMs, signal)
        return stateOf(job)
      },
    })
    ctx.tools.register(ctx, {
      name: 'job_kill',
      description: 'Ends a job, and gives its remaining output.',
      input: z.object({ id: z.string() }),
      output,
      render,
      access: () => ({ harmless: true }),
      async run({ id }, { call }) {
        const job = jobs.get(call, id)
        await job.kill()
        return stateOf(job)
      },
    })
  },
})
