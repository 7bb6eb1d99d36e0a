import { execFile } from 'node:child_process'
import { PassThrough, Readable, Writable } from 'node:stream'
import { DshError } from '../kernel/index.ts'
import type { Command, Process } from '../seams/subprocess.ts'
import { ifHostDies } from '../seams/watchdog.ts'

/**
 * The controlling ends of the open terminals. node-pty leaves them open across exec, and a process that inherited
 * one could type into a terminal with more rights than its own.
 */
export const terminalFds = new Set<number>()

/** A shell puts each job in a group of its own, and passes a hang-up on to them. pkill gets those that ignore it. */
const endSession = 'kill -HUP -$0 && sleep 0.1; kill -KILL -$0; pkill -KILL -s $0'

/** Starts a process on a new terminal, in a session that ends with it. */
export async function spawnOnTerminal(
  { argv, cwd }: Command,
  { columns, rows }: NonNullable<Command['terminal']>,
  env: Record<string, string>,
): Promise<Process> {
  const { spawn } = await import('@lydell/node-pty').catch(() => {
    throw new DshError(
      'terminal-unavailable',
      'Terminals need the optional package @lydell/node-pty, which does not load here. Install dsh with its optional dependencies, or use bash and job_start.',
    )
  })
  const closing = [...terminalFds].map((fd) => `${fd}>&-`).join(' ')
  const pty = spawn('bash', ['--norc', '-c', `exec "$@" ${closing}`, 'dsh', ...argv], { cwd, env, cols: columns, rows })
  const { fd } = pty as unknown as { fd: number }
  terminalFds.add(fd)
  const ending = ['-c', endSession, String(pty.pid)]
  const untether = ifHostDies(['/bin/sh', ...ending])
  let ended: Promise<unknown> | undefined
  const kill = (): void => {
    ended ??= new Promise((done) => execFile('/bin/sh', ending, { env: { PATH: '/usr/bin:/bin' } }, done))
  }
  const stdout = new PassThrough().on('drain', () => pty.resume())
  pty.onData((text) => stdout.write(text) || pty.pause())
  const exited = new Promise<number | null>((resolve) =>
    pty.onExit(async ({ exitCode, signal }) => {
      terminalFds.delete(fd)
      stdout.end()
      kill()
      await ended
      untether()
      resolve(signal ? null : exitCode)
    }),
  )
  const stdin = new Writable({
    write(chunk: Buffer, _, done) {
      if (!ended) pty.write(chunk.toString())
      done()
    },
  })
  return { stdin, stdout, stderr: Readable.from([]), exited, kill }
}
