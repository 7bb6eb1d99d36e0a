import type { Readable } from 'node:stream'
import { setTimeout } from 'node:timers/promises'
import { DshError } from '../kernel/index.ts'

import type { Process } from '../seams/subprocess.ts'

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

/** Waits for a process and gathers its output, whole or not at all. Time that `pausedMs` reports is not counted. */
export async function collect(
  child: Process,
  options: { signal?: AbortSignal; timeoutMs?: number; pausedMs?(): number } = {},
) {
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
  const out = gather(child.stdout)
  const err = gather(child.stderr)
  let excusedMs = 0
  const expire = (): void => {
    const owedMs = (options.pausedMs?.() ?? 0) - excusedMs
    if (owedMs > 0) {
      excusedMs += owedMs
      timer = globalThis.setTimeout(expire, owedMs)
      return
    }
    timedOut = true
    child.kill()
  }
  let timer = timeoutMs === undefined ? undefined : globalThis.setTimeout(expire, timeoutMs)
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
