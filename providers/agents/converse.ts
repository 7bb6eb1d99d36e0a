import { setTimeout } from 'node:timers/promises'
import { type Collected, collect } from '../../base/process-output.ts'
import type { Command, Subprocess } from '../../seams/subprocess.ts'

const graceMs = 2000

/**
 * Runs a program on some input. If cancelled, it gets SIGTERM before it is killed: an agent starts its commands in
 * process groups of their own, which only it can end. A missing program exits with 127.
 */
export async function converse(
  subprocess: Subprocess,
  command: Command,
  input: string,
  signal: AbortSignal,
): Promise<Collected> {
  signal.throwIfAborted()
  // The seam gives no process id, and the process may be on another machine.
  const argv = ['/bin/sh', '-c', 'echo "dsh-pid $$" >&2; exec "$@"', 'sh', ...command.argv]
  const child = await subprocess.spawn({ ...command, argv, stdin: true })
  let pid: string | undefined
  child.stderr.on('data', (chunk: Buffer) => {
    pid ??= /^dsh-pid (\d+)$/m.exec(chunk.toString())?.[1]
  })

  async function terminate(): Promise<void> {
    if (pid === undefined) return
    const kill = await subprocess.spawn({ argv: ['/bin/sh', '-c', `kill ${pid}`], cwd: '/' })
    await collect(kill, { timeoutMs: graceMs })
    await Promise.race([child.exited, setTimeout(graceMs, undefined, { ref: false })])
  }
  const stop = (): void => void terminate().then(child.kill, child.kill)

  signal.addEventListener('abort', stop)
  if (signal.aborted) stop()
  child.stdin?.end(input)
  const ran = await collect(child).finally(() => signal.removeEventListener('abort', stop))
  signal.throwIfAborted()
  return { ...ran, stderr: Buffer.from(ran.stderr.toString().replace(/^dsh-pid \d+\n/m, '')) }
}
