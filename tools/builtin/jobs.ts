import { z } from 'zod'
import { definePlugin } from '../../kernel/index.ts'
import { type Background, Backgrounds } from './background.ts'
import { escalate, startShell } from './shell.ts'

const output = z.object({
  running: z.boolean(),
  exitCode: z.number().nullable(),
  stdout: z.string(),
  stderr: z.string(),
})
const stateOf = (job: Background): z.input<typeof output> => ({
  running: job.running,
  exitCode: job.exitCode,
  ...job.take(),
})

export default definePlugin({
  name: 'jobs',
  inject: ['tools', 'fs', 'subprocess'],
  apply(ctx) {
    const jobs = new Backgrounds('job')
    ctx.effect(() => () => jobs.end())
    ctx.on('agent/closing', (agent) => jobs.end(agent))
    ctx.tools.register(ctx, {
      name: 'job_start',
      description: 'Starts a shell command in the background. It ends with the session.',
      input: z.object({
        command: z.string(),
        description: z.string().optional(),
        workdir: z.string().optional(),
        escalate,
      }),
      output: z.object({ id: z.string() }),
      access: ({ command, escalate }) => ({ command, escalate, background: true }),
      run: async ({ command, workdir }, { call }) => ({
        id: await jobs.start(call, () => startShell(ctx, call, { command, workdir })),
      }),
    })
    ctx.tools.register(ctx, {
      name: 'job_output',
      description: "A job's output since the last look, after waiting up to waitMs for it to end.",
      input: z.object({ id: z.string(), waitMs: z.number().min(0).optional() }),
      output,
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
      access: () => ({ harmless: true }),
      async run({ id }, { call }) {
        const job = jobs.get(call, id)
        await job.kill()
        return stateOf(job)
      },
    })
  },
})
