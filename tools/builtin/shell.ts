import { z } from 'zod'
import { hostPattern } from '../../base/hosts.ts'
import { collect } from '../../base/process-output.ts'
import { cleanCommandOutput } from '../../base/report/terminal-text.ts'
import { DshError, definePlugin, type Injected } from '../../kernel/index.ts'
import type { Command, Process } from '../../seams/subprocess.ts'
import type { Call } from '../../seams/tools.ts'
import { locatePath } from '../core/real-path.ts'
import { watchPipeline } from './pipeline-status.ts'
import { unattendedVariables } from './unattended.ts'

export const escalate = z
  .object({
    reason: z.string(),
    hosts: z.array(hostPattern).optional(),
    network: z.boolean().optional(),
    paths: z.array(z.string()).optional(),
  })
  .optional()

export const shellConfig = z.strictObject({ timeoutMs: z.int().min(1).default(120_000) })

export const shellOutput = z.object({
  exitCode: z.number().nullable(),
  stdout: z.string(),
  stderr: z.string(),
  timedOut: z.boolean(),
})

export function renderOutput({ stdout, stderr }: { stdout: string; stderr: string }, ending: string): string {
  const parts = [cleanCommandOutput(stdout), stderr && `[stderr]\n${cleanCommandOutput(stderr)}`, `[${ending}]`]
  return parts.filter(Boolean).join('\n')
}

export const renderShell = (result: z.output<typeof shellOutput>): string =>
  renderOutput(result, result.timedOut ? 'timed out' : `exit ${result.exitCode}`)

/** The system's limit on one argument, less a margin. */
const maxCommandBytes = 120_000

export default definePlugin({
  name: 'bash',
  inject: ['tools', 'fs', 'subprocess'],
  config: shellConfig,
  apply(ctx, config) {
    ctx.tools.register(ctx, {
      name: 'bash',
      description: `A non-zero exit is a result, not an error. No stdin; nothing outlives the command; times out after ${config.timeoutMs / 1000} s by default. escalate asks the user for more than the sandbox allows.`,
      input: z.object({
        command: z.string(),
        description: z.string().optional(),
        workdir: z.string().optional(),
        timeoutMs: z
          .number()
          .positive()
          .max(2 ** 31 - 1)
          .optional(),
        escalate,
      }),
      output: shellOutput,
      access: ({ command, escalate }) => ({ command, escalate }),
      render: renderShell,
      async run({ command, workdir, timeoutMs = config.timeoutMs }, { call, signal }) {
        const watched = watchPipeline(command)
        const child = await startShell(ctx, call, { command: watched.script, workdir })
        const { exitCode, stdout, stderr, timedOut } = await collect(child, {
          signal,
          timeoutMs,
          pausedMs: waitClock(call),
        })
        const errors = stderr.toString()
        const failure = exitCode === 0 ? watched.failure(errors) : undefined
        if (failure !== undefined) call.agent.session.append('shell/pipeline', { call: call.id, failure })
        return { exitCode, stdout: stdout.toString(), stderr: watched.strip(errors), timedOut }
      },
    })
  },
})

/** Gives a function that tells how long a call's command has waited for the user since now. */
export function waitClock(call: Call): () => number {
  const waitedMs = (): number => call.agent.ctx.get('approval')?.waitedMs(call) ?? 0
  const before = waitedMs()
  return () => waitedMs() - before
}

/** Starts one of the agent's commands, confined as policy sees fit. */
export async function startShell(
  { fs, subprocess }: Injected<'fs' | 'subprocess'>,
  call: Call,
  { command, workdir, ...options }: { command: string; workdir?: string } & Pick<Command, 'stdin' | 'terminal'>,
): Promise<Process> {
  if (Buffer.byteLength(command) > maxCommandBytes) {
    throw new DshError(
      'command-too-long',
      `A command can have at most ${maxCommandBytes} bytes. Write its data to a file first.`,
    )
  }
  const cwd = await locatePath(fs, call, workdir || '.')
  if ((await fs.stat(cwd))?.kind !== 'folder')
    throw new DshError('file-not-found', `workdir ${workdir} is not a folder.`)
  noteIfUnrecorded(call)
  const env = { ...unattendedVariables }
  const request = { call, command: { argv: ['bash', '--norc', '-c', command], cwd, env, pipes: true, ...options } }
  const child = await call.agent.ctx.waterfall('shell/spawn', request, (last) => subprocess.spawn(last.command))
  call.agent.ctx.emit('shell/started', call, child)
  return child
}

/** Without this event, an audit would take the lack of logged changes to mean that the command changed no files. */
function noteIfUnrecorded({ id, agent }: Call): void {
  if (agent.mode === 'read-only' || agent.ctx.listens('snapshots/check')) return
  const problem = agent.ctx.get('environment')?.remote ? 'the workspace is remote' : 'the snapshots row is off'
  agent.session.append('file/snapshot', { call: id, problem })
}
