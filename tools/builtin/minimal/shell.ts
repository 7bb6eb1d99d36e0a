import { randomUUID } from 'node:crypto'
import { z } from 'zod'
import { DshError, type Injected } from '../../../kernel/index.ts'
import type { Agent } from '../../../seams/agent.ts'
import type { Call } from '../../../seams/tools.ts'
import { Background } from '../background.ts'
import { escalate, renderShell, type shellConfig, shellOutput, startShell, waitClock } from '../shell.ts'

/** How long each shell has waited for the user to grant hosts. */
const waitClocks = new WeakMap<Background, () => number>()
const maxChars = 32 * 2 ** 20
const fresh = 'in the workspace root, without the earlier variables'

/** A `bash` whose shell lasts from call to call. Each agent has its own. */
export function registerShell(
  ctx: Injected<'tools' | 'fs' | 'subprocess'>,
  config: z.output<typeof shellConfig>,
): void {
  const shells = new Map<Agent, Background>()
  const end = async (agent: Agent): Promise<void> => {
    await shells.get(agent)?.kill()
    shells.delete(agent)
  }
  // The spare descriptors carry the end marks, even after a command has redirected the shell's own output.
  const start = async (call: Call): Promise<Background> => {
    const child = await startShell(ctx, call, { command: 'exec bash --norc 98>&1 99>&2', stdin: true })
    const shell = new Background(child, call.agent.mode)
    waitClocks.set(shell, waitClock(call))
    return shell
  }
  async function shellOf(call: Call): Promise<Background> {
    const known = shells.get(call.agent)
    if (known?.running && known.mode === call.agent.mode) return known
    if (known?.running) call.notes.push(`The mode has changed, so this ran in a new shell, ${fresh}.`)
    await end(call.agent)
    const shell = await start(call)
    shells.set(call.agent, shell)
    return shell
  }
  ctx.effect(() => async () => void (await Promise.all([...shells.keys()].map(end))))
  ctx.on('agent/closing', end)
  ctx.tools.register(ctx, {
    name: 'bash',
    description: `Runs a command in a lasting shell: the directory and variables carry over. No stdin. After ${config.timeoutMs / 1000} s the shell is restarted, so put long work in the background with &. escalate asks the user for more than the sandbox allows, and runs the command in a shell of its own.`,
    input: z.object({
      command: z.string().refine((text) => !text.includes('\0'), 'a command cannot hold a NUL character'),
      timeoutMs: z.number().positive().optional(),
      escalate,
    }),
    output: shellOutput,
    access: ({ command, escalate }) => ({ command, escalate, background: !escalate }),
    render: renderShell,
    async run({ command, timeoutMs = config.timeoutMs, escalate }, { call, signal }) {
      const shell = await (escalate ? start(call) : shellOf(call))
      try {
        return await runIn(shell, command, timeoutMs, signal)
      } finally {
        // What was granted to one command must not stay for the next.
        if (escalate) await shell.kill()
        else if (!shell.running) call.notes.push(`The shell has ended. The next command starts ${fresh}.`)
      }
    },
  })
}

/** Kills the shell unless the command comes to its end. */
async function runIn(
  shell: Background,
  command: string,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<z.input<typeof shellOutput>> {
  const mark = randomUUID()
  const report = `{ builtin printf '${mark}%d;' $? >&98; builtin printf '${mark}' >&99; } 2>/dev/null`
  shell.child.stdin?.write(`builtin eval '${command.replaceAll("'", "'\\''")}' </dev/null 98>&- 99>&-; ${report}\n`)
  let stdout = ''
  let stderr = ''
  const status = (): string | undefined => new RegExp(`${mark}(\\d+);`).exec(stdout)?.[1]
  const finished = (): boolean => {
    const taken = shell.take()
    stdout += taken.stdout
    stderr += taken.stderr
    if (stdout.length + stderr.length > maxChars)
      throw new DshError('output-too-large', 'The command printed more than 32 MB. Filter it, or send it to a file.')
    return stderr.includes(mark) && status() !== undefined
  }
  let timedOut = false
  try {
    const activeMs = (): number => performance.now() - (waitClocks.get(shell)?.() ?? 0)
    const until = activeMs() + timeoutMs
    await shell.wait(Number.POSITIVE_INFINITY, signal, () => finished() || activeMs() >= until)
    timedOut = !finished() && shell.running
  } catch (error) {
    await shell.kill()
    throw error
  }
  if (timedOut) await shell.kill()
  return {
    exitCode: status() === undefined ? shell.exitCode : Number(status()),
    stdout: stdout.replace(`${mark}${status()};`, ''),
    stderr: stderr.replace(mark, ''),
    timedOut,
  }
}
