import type { Readable, Writable } from 'node:stream'
import { setTimeout } from 'node:timers/promises'
import { DshError, type Waterfall } from '../kernel/index.ts'
import type { Call } from './tools.ts'

export interface Command {
  argv: string[]
  cwd: string
  /** Added to an environment from which dsh's keys are removed. */
  env?: Record<string, string>
  /** Without it, the process reads an empty input. */
  stdin?: boolean
  /** Runs it on a terminal of this size. All its output is then on stdout. */
  terminal?: { columns: number; rows: number }
}

export interface Process {
  stdin?: Writable
  stdout: Readable
  stderr: Readable
  /** Null if a signal ended it. Rejects if it could not start. */
  exited: Promise<number | null>
  /** Kills its whole process group. */
  kill(): void
}

export interface Subprocess {
  /** The process does not outlive dsh. Start reading its output in the same tick, or a quick exit loses it. */
  spawn(command: Command): Promise<Process>
}

export interface Confinement {
  /** Folders and files that may be written. */
  writable: string[]
  /** Among those, what may not be changed or created. */
  protected: string[]
  /** What may not be read. */
  hidden: string[]
  network: boolean
}

export interface Sandbox {
  /** Why commands cannot be confined here, with what to do about it, or nothing. */
  problem(): Promise<string | undefined>
  /** Call `release` once the command has ended. */
  confine(command: Command, confinement: Confinement): Promise<{ command: Command; release(): void }>
}

declare module '../kernel/types.ts' {
  interface Services {
    subprocess: Subprocess
    sandbox: Sandbox
  }
  interface Events {
    /** Wraps the start of a process that runs the agent's own commands. The sandbox is applied here. */
    'shell/spawn': Waterfall<{ call: Call; command: Command }, Promise<Process>>
  }
}

/** How long output may go on arriving after a process has exited. A child that holds the pipe cannot extend it. */
const drainMs = 150
const maxBytes = 256 * 2 ** 20

export interface Collected {
  exitCode: number | null
  stdout: Buffer
  stderr: Buffer
  timedOut: boolean
}

/** Waits for the last output of a process that has exited. */
export async function drain(...streams: Readable[]): Promise<void> {
  const closed = streams.map((stream) => stream.closed || new Promise((resolve) => stream.once('close', resolve)))
  // The extra turn of the loop reads what is in the pipe even if this process was too busy to do so in time.
  const late = setTimeout(drainMs, undefined, { ref: false }).then(() => new Promise(setImmediate))
  await Promise.race([Promise.all(closed), late])
}

/** Waits for a process and gathers its output, whole or not at all. */
export async function collect(child: Process, options: { signal?: AbortSignal; timeoutMs?: number } = {}) {
  const { signal, timeoutMs } = options
  let bytes = 0
  let timedOut = false
  const gather = (stream: Readable): Buffer[] => {
    const chunks: Buffer[] = []
    stream.on('data', (chunk: Buffer) => {
      bytes += chunk.length
      if (bytes > maxBytes) child.kill()
      else chunks.push(chunk)
    })
    return chunks
  }
  const [out, err] = [gather(child.stdout), gather(child.stderr)]
  const expire = (): void => {
    timedOut = true
    child.kill()
  }
  const timer = timeoutMs === undefined ? undefined : globalThis.setTimeout(expire, timeoutMs)
  signal?.addEventListener('abort', child.kill)
  if (signal?.aborted) child.kill()
  try {
    const exitCode = await child.exited.finally(() => clearTimeout(timer))
    await drain(child.stdout, child.stderr)
    signal?.throwIfAborted()
    if (bytes > maxBytes) {
      throw new DshError('output-too-large', 'The command printed more than 256 MB. Filter it, or send it to a file.')
    }
    const collected: Collected = {
      exitCode,
      stdout: Buffer.concat(out),
      stderr: Buffer.concat(err),
      timedOut,
    }
    return collected
  } finally {
    signal?.removeEventListener('abort', child.kill)
    child.stdout.destroy()
    child.stderr.destroy()
  }
}
