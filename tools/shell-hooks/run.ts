import { type Collected, collect } from '../../base/process-output.ts'
import { brief } from '../../base/text.ts'
import { type Injected, messageOf } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type { Command } from '../../seams/subprocess.ts'
import { type HookAnswer, readAnswer } from './answer.ts'
import type { Hook } from './config.ts'

export type Needs = Injected<'fs' | 'subprocess' | 'environment'>

export interface HookRun {
  hook: Hook
  agent: Agent
  /** The event's own fields of the hook's input. */
  fields: object
  sandbox: boolean
  signal?: AbortSignal
}

const permissionModes = { 'read-only': 'plan', 'workspace-write': 'acceptEdits', 'full-access': 'bypassPermissions' }

/** A hook that cannot be run blocks if it guards a call or a prompt. Of any other, the user is warned. */
export async function runHook(ctx: Needs, run: HookRun): Promise<HookAnswer> {
  const { event, command, file } = run.hook
  try {
    return readAnswer(run.hook, await runConfined(ctx, run))
  } catch (error) {
    run.signal?.throwIfAborted()
    const warning = `The ${event} hook ${brief(command)} in ${file} could not be run. ${messageOf(error)}`
    return event === 'PreToolUse' || event === 'UserPromptSubmit' ? { block: warning } : { warning }
  }
}

async function runConfined(ctx: Needs, run: HookRun): Promise<Collected> {
  const { hook, agent } = run
  const project = hook.project ?? ctx.fs.root
  const env = { CLAUDE_PROJECT_DIR: project, DSH_PROJECT_DIR: project }
  const command = { argv: argvOf(hook, project), cwd: ctx.fs.root, env, stdin: true, pipes: true }
  const { dryRun } = ctx.environment
  if (!dryRun && (!run.sandbox || agent.mode === 'full-access')) return runCommand(ctx, command, run)

  const confined = await ctx.serial('shell/confine', command, dryRun ? 'read-only' : agent.mode)
  if (!confined)
    throw new Error(
      'There is no sandbox here. To run hooks without one, set shell-hooks: { config: { sandbox: false } }.',
    )
  // The model may have edited the hook's script, so what the hook writes counts as the agent's own work.
  const endExposure = ctx.get('modules')?.expose()
  try {
    return await runCommand(ctx, confined.command, run, confined.watch?.bind(confined))
  } finally {
    const messages = await confined.release()
    if (Array.isArray(messages)) for (const message of messages) ctx.emit('warning', message)
    await endExposure?.()
  }
}

function argvOf({ command, args }: Hook, project: string): string[] {
  if (!args) return ['bash', '--norc', '-c', command]
  const words = [command, ...args].map((word) => word.replace(/\$\{(CLAUDE|DSH)_PROJECT_DIR\}/g, () => project))
  // The shell only starts the program, so that one which is missing is reported as in the other form.
  return ['bash', '--norc', '-c', 'exec "$@"', 'bash', ...words]
}

async function runCommand(
  ctx: Needs,
  command: Command,
  { hook, agent, fields, signal }: HookRun,
  watchGuards?: (onLost: () => void) => () => void,
): Promise<Collected> {
  const input = {
    session_id: agent.session.header.id,
    // Hooks expect this key, and could not read dsh's log.
    transcript_path: '/dev/null',
    cwd: ctx.fs.root,
    permission_mode: permissionModes[agent.mode],
    hook_event_name: hook.event,
    ...fields,
  }
  const child = await ctx.subprocess.spawn(command)
  const stopWatching = watchGuards?.(() => child.kill())
  // A hook need not read its input.
  child.stdin?.on('error', () => {})
  child.stdin?.end(`${JSON.stringify(input)}\n`)
  return collect(child, { signal, timeoutMs: hook.timeoutMs }).finally(stopWatching)
}
