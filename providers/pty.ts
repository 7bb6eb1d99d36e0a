import { execFile } from 'node:child_process'
import { writeSync } from 'node:fs'
import { PassThrough, Readable, Writable } from 'node:stream'
import { ifHostDies } from '../base/watchdog.ts'
import { codeOf, DshError } from '../kernel/index.ts'
import type { Command, Process } from '../seams/subprocess.ts'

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
  const master = pty as unknown as { fd: number; on(event: 'close', listener: () => void): void }
  const { fd } = master
  let isOpen = true
  terminalFds.add(fd)
  // This can come long before the exit, and the number may then be given to another file.
  master.on('close', () => {
    isOpen = false
    terminalFds.delete(fd)
  })
  const ending = ['-c', endSession, String(pty.pid)]
  const cancelKill = ifHostDies(['/bin/sh', ...ending])
  let ended: Promise<unknown> | undefined
  const kill = (): void => {
    ended ??= new Promise((done) => execFile('/bin/sh', ending, { env: { PATH: '/usr/bin:/bin' } }, done))
  }
  const stdout = new PassThrough().on('drain', () => pty.resume())
  pty.onData((text) => stdout.write(text) || pty.pause())
  const exited = new Promise<number | null>((resolve) =>
    pty.onExit(async ({ exitCode, signal }) => {
      stdout.end()
      kill()
      await ended
      cancelKill()
      resolve(signal ? null : exitCode)
    }),
  )
  return { stdin: keyboard(fd, () => isOpen), stdout, stderr: Readable.from([]), exited, kill }
}

/** node-pty's own write stops this whole process for as long as the terminal's input is full. */
function keyboard(fd: number, isOpen: () => boolean): Writable {
  const write = (bytes: Buffer, done: () => void): void => {
    let rest = bytes
    try {
      while (rest.length > 0 && isOpen()) rest = rest.subarray(writeSync(fd, rest))
    } catch (error) {
      if (codeOf(error) === 'EAGAIN') return void setTimeout(write, 10, rest, done)
    }
    done()
  }
  return new Writable({ write: (bytes, _, done) => write(bytes, done) })
}
