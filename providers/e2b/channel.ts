import { PassThrough, Writable } from 'node:stream'
import { setTimeout as delay } from 'node:timers/promises'
import type { CommandHandle } from 'e2b'
import type { Process } from '../../seams/subprocess.ts'
import type { Client } from './client.ts'

type Handle = CommandHandle<string | undefined>

/** How input reaches a process. Each call is a request of its own, so the next must wait for it. */
export interface Input {
  send(bytes: Uint8Array): Promise<void>
  /** A terminal has no end of input. */
  close?(): Promise<void>
}

const maxRequestBytes = 2 ** 20
/** Input also fails when its process has just ended, which the output then shows within this time. */
const graceMs = 2000

/** The input and output of one process in a sandbox, as streams. */
export class Channel {
  readonly stdout = new PassThrough()
  readonly stderr = new PassThrough()
  readonly #sdk: Client['sdk']
  readonly #onBroken: (error: unknown) => void
  #isOver = false
  #inputFailed = false

  /** `onBroken` is called if input or output was lost on the way. */
  constructor(sdk: Client['sdk'], onBroken: (error: unknown) => void) {
    this.#sdk = sdk
    this.#onBroken = onBroken
  }

  /** Resolves when there is room for more. The SDK waits for that, so a slow reader holds the process back. */
  async receive(name: 'stdout' | 'stderr', bytes: Uint8Array): Promise<void> {
    const stream = this[name]
    if (!stream.writable || bytes.length === 0 || stream.write(bytes)) return
    await new Promise<void>((resolve) => {
      const goOn = (): void => {
        stream.off('drain', goOn).off('close', goOn)
        resolve()
      }
      stream.on('drain', goOn).on('close', goOn)
    })
  }

  /** Joins the streams to the process that the SDK has started. */
  attach(handle: Handle, input?: Input): Process {
    let settle = (_: null): void => {}
    const exited = new Promise<null>((resolve) => {
      settle = resolve
    })
    const finish = (): void => {
      this.#isOver = true
      this.stdout.end()
      this.stderr.end()
      settle(null)
    }
    const kill = (): void => {
      if (this.#isOver) return
      finish()
      void stop(handle, input)
    }
    void handle.wait().then(finish, (error: unknown) => {
      if (!this.#isOver && !(error instanceof this.#sdk.CommandExitError)) this.#onBroken(error)
      finish()
    })
    return { stdin: input && this.#writer(input), stdout: this.stdout, stderr: this.stderr, exited, kill }
  }

  #writer(input: Input): Writable {
    const sendAll = async (bytes: Buffer): Promise<void> => {
      for (let at = 0; at < bytes.length; at += maxRequestBytes)
        await input.send(bytes.subarray(at, at + maxRequestBytes))
    }
    return new Writable({
      writev: (pieces, done) => this.#deliver(() => sendAll(Buffer.concat(pieces.map(({ chunk }) => chunk))), done),
      final: (done) => this.#deliver(async () => input.close?.(), done),
    })
  }

  /** After a failure nothing more is sent, because the process would get its input with a gap in it. */
  async #deliver(request: () => Promise<void>, done: () => void): Promise<void> {
    try {
      if (!this.#isOver && !this.#inputFailed) await request()
    } catch (error) {
      this.#inputFailed = true
      if (!(error instanceof this.#sdk.NotFoundError)) void this.#breakUnlessOver(error)
    }
    done()
  }

  async #breakUnlessOver(error: unknown): Promise<void> {
    await delay(graceMs, undefined, { ref: false })
    if (!this.#isOver) this.#onBroken(error)
  }
}

/** A process in E2B outlives its stream. These requests may well fail, since a lost connection is one reason to stop. */
async function stop(handle: Handle, input?: Input): Promise<void> {
  await handle.disconnect()
  await input?.close?.().catch(() => {})
  await handle.kill().catch(() => {})
}
