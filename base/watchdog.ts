// One small shell cleans up after this process. It waits on a pipe, which the system closes when its writer is gone.
// Each line that it reads is the whole list of commands to run then, and replaces the line before.
import { spawn } from 'node:child_process'
import type { Socket } from 'node:net'

const script = 'newline="\n"; while IFS= read -r line; do commands=$line; done; eval "$commands"'
const commands = new Set<{ text: string }>()
let pipe: Socket | undefined

/** Runs a command if this process dies, even by SIGKILL, before the returned function is called. Newest first. */
export function ifHostDies(argv: string[]): () => void {
  const command = { text: argv.map(quote).join(' ') }
  commands.add(command)
  sendCommands()
  return () => {
    if (commands.delete(command)) sendCommands()
  }
}

function quote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`).replaceAll('\n', `'"$newline"'`)}'`
}

function sendCommands(): void {
  pipe ??= startShell()
  const line = [...commands].reverse().map(({ text }) => `${text};`)
  pipe.write(`${line.join(' ')}\n`)
}

function startShell(): Socket {
  const shell = spawn('/bin/sh', ['-c', script, 'dsh-watchdog'], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    cwd: '/',
    env: { PATH: '/usr/bin:/bin' },
  })
  // If something kills the shell, the next change to the list starts another.
  const forget = (): void => {
    pipe = undefined
  }
  shell.on('error', forget).on('exit', forget).unref()
  return (shell.stdin as Socket).on('error', () => {}).unref()
}

/** Kills a detached child's process group when this process dies. Call the result once the child has gone. */
export function killOnHostExit(pid: number): () => void {
  return ifHostDies(['kill', '-9', `-${pid}`])
}
