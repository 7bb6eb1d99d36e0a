import { spawn } from 'node:child_process'
import type { Socket } from 'node:net'

/**
 * Runs a command if this process dies, even by SIGKILL, before the returned function is called.
 * A small shell waits on a pipe, which the system closes when its writer is gone.
 */
export function ifHostDies(argv: string[]): () => void {
  const shell = spawn('/bin/sh', ['-c', 'read _ || "$@"', 'dsh-watchdog', ...argv], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    cwd: '/',
    env: { PATH: '/usr/bin:/bin' },
  })
  shell.on('error', () => {}).unref()
  ;(shell.stdin as Socket).on('error', () => {}).unref()
  return () => void shell.stdin.end('\n')
}

/** Kills a detached child's process group when this process dies. Call the result once the child has gone. */
export function killOnHostExit(pid: number): () => void {
  return ifHostDies(['kill', '-9', `-${pid}`])
}
