import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, openSync } from 'node:fs'
import { killOnHostExit } from '../base/watchdog.ts'
import { codeOf, DshError, definePlugin } from '../kernel/index.ts'
import type { Command, Process } from '../seams/subprocess.ts'
import { type Pipe, takeOutputPipes } from './pipes.ts'
import { spawnOnTerminal, terminalFds } from './pty.ts'

let nothingFd: number | undefined

export default definePlugin({
  name: 'subprocess',
  inject: ['environment', 'secrets'],
  apply(ctx) {
    const running = new Set<Process>()
    ctx.effect(() => async () => {
      for (const child of running) child.kill()
      await Promise.allSettled([...running].map((child) => child.exited))
    })
    ctx.provide('subprocess', {
      async spawn(command) {
        const child = await spawnLocal(command, ctx.secrets.scrub(ctx.environment.variables))
        running.add(child)
        void child.exited.finally(() => running.delete(child))
        return child
      },
    })
  },
})

/** Starts a process in a group of its own. What is left of the group is killed when its leader exits. */
export async function spawnLocal(command: Command, variables: Record<string, string>): Promise<Process> {
  const env = { ...variables, PWD: command.cwd, ...command.env }
  if (command.terminal) return spawnOnTerminal(command, command.terminal, env)
  const [program = ''] = command.argv
  const pipes = command.pipes ? await takeOutputPipes() : []
  const child = startChild(command, env, pipes)
  const { pid, stdin } = child
  const stdout = pipes[0]?.reader ?? child.stdout
  const stderr = pipes[1]?.reader ?? child.stderr
  if (pid === undefined || !stdout || !stderr) {
    const [error] = await once(child, 'error')
    const why = codeOf(error) === 'ENOENT' ? `it is not installed, or ${command.cwd} does not exist` : error.message
    throw new DshError('spawn-failed', `Cannot run ${program}: ${why}.`)
  }
  stdin?.on('error', () => {})
  return {
    stdin: stdin ?? undefined,
    stdout,
    stderr,
    ...supervise(
      pid,
      once(child, 'exit').then(([code]) => code),
    ),
  }
}

function startChild({ argv, cwd, stdin }: Command, env: Record<string, string>, pipes: Pipe[]): ChildProcess {
  const [program = '', ...args] = argv
  const [out = 'pipe', err = 'pipe'] = pipes.map(({ writeFd }) => writeFd)
  try {
    return spawn(program, args, {
      cwd,
      env,
      detached: true,
      stdio: [stdin ? 'pipe' : 'ignore', out, err, ...coverTerminals()],
    })
  } finally {
    // A reader closes by itself once the last writer has gone, also if the child never started.
    for (const { writeFd } of pipes) closeSync(writeFd)
  }
}

/** The descriptors from 3 on, with /dev/null in the place of each terminal's. */
function coverTerminals(): (number | 'ignore')[] {
  if (terminalFds.size === 0) return []
  nothingFd ??= openSync('/dev/null', 'r')
  const nothing = nothingFd
  return Array.from({ length: Math.max(...terminalFds) - 2 }, (_, at) => (terminalFds.has(at + 3) ? nothing : 'ignore'))
}

function supervise(pid: number, exit: Promise<number | null>): Pick<Process, 'exited' | 'kill'> {
  const cancelKill = killOnHostExit(pid)
  let gone = false
  const kill = (): void => {
    try {
      if (!gone) process.kill(-pid, 'SIGKILL')
    } catch {
      // The group is empty.
    }
  }
  const exited = exit.finally(() => {
    kill()
    gone = true
    cancelKill()
  })
  return { exited, kill }
}
