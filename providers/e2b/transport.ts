import { DshError } from '../../kernel/index.ts'
import type { Command, Process } from '../../seams/subprocess.ts'
import { execBash, type Transport } from '../remote/transport.ts'
import type { E2bAddress } from './address.ts'
import { Channel } from './channel.ts'
import type { Client } from './client.ts'
import { framedBash, unframer } from './framing.ts'
import type { Lease } from './lease.ts'

/** In the environment of a file server, this names the lease that started it. */
const leaseVariable = 'DSH_LEASE'

/** The SDK would end a command after a minute, and give up on input that a command is slow to read. */
const noTimeout = 0

/** Runs bash in a sandbox, through the SDK. If the stream of any process breaks, the whole connection counts as lost. */
export class E2bTransport implements Transport {
  readonly address: Transport['address']
  readonly advice = {
    unreachable: 'The template must have bash, GNU coreutils and setsid.',
    refused: 'The sandbox ended it before it began.',
    busy: 'Stop a job or close a terminal, or raise maxCommands in the subprocess row.',
  }
  readonly #client: Client
  readonly #lease: Lease

  constructor({ url, path }: E2bAddress, client: Client, lease: Lease) {
    this.address = { url, path, host: `the E2B sandbox ${lease.sandbox.sandboxId}` }
    this.#client = client
    this.#lease = lease
  }

  async connect(args: string[]): Promise<Process> {
    const lease = this.#lease
    if (!lease.sandbox.commands.supportsStdinClose) {
      const fix = 'It cannot end the input of a command. Build the template again, which gives it envd 0.5.2 or newer.'
      throw new DshError('usage', `The template of ${this.address.url} is too old. ${fix}`)
    }
    try {
      await this.#stopLeftovers()
      return this.#tieToLease(await this.#run(args, true, { [leaseVariable]: lease.name }))
    } catch (error) {
      throw this.#client.failure(`connect to ${this.address.host}`, error)
    }
  }

  async session(args: string[], { argv, stdin = false, terminal }: Command): Promise<Process> {
    try {
      const child = await (terminal ? this.#runOnTerminal(args, terminal) : this.#run(args, stdin))
      return this.#killOnLapse(child)
    } catch (error) {
      // The request may have arrived, and only ending the connection stops a command that dsh has no handle on.
      this.#lease.lapse()
      const { message } = this.#client.failure(`tell whether ${argv[0]} started in ${this.address.host}`, error)
      throw new DshError('outcome-unknown', `${message} To connect again, start dsh with --resume.`)
    }
  }

  /** The connection and the lease each end with the other. */
  #tieToLease(server: Process): Process {
    void server.exited.then(() => this.#lease.lapse())
    return this.#killOnLapse(server)
  }

  #killOnLapse(child: Process): Process {
    const { signal } = this.#lease
    if (signal.aborted) child.kill()
    signal.addEventListener('abort', child.kill)
    void child.exited.then(() => signal.removeEventListener('abort', child.kill))
    return child
  }

  /**
   * The file server of a dsh that was killed is still there, even after a pause, and so are its commands. At the end of
   * its input it exits, and they end with it.
   */
  async #stopLeftovers(): Promise<void> {
    const { commands } = this.#lease.sandbox
    const processes = await commands.list()
    const holders = this.#lease.holders()
    for (const { pid, envs } of processes) {
      const owner = envs[leaseVariable]
      if (owner === undefined || holders.includes(owner)) continue
      await commands.closeStdin(pid).catch((error: unknown) => {
        if (!(error instanceof this.#client.sdk.NotFoundError)) throw error
      })
    }
  }

  async #run(args: string[], stdin: boolean, envs?: Record<string, string>): Promise<Process> {
    const channel = this.#channel()
    const unframeStdout = unframer()
    const unframeStderr = unframer()
    const handle = await this.#lease.sandbox.commands.run(framedBash(args), {
      background: true,
      stdin,
      envs,
      timeoutMs: noTimeout,
      retainOutput: false,
      onStdout: (text) => channel.receive('stdout', unframeStdout(text)),
      onStderr: (text) => channel.receive('stderr', unframeStderr(text)),
    })
    if (!stdin) return channel.attach(handle)
    return channel.attach(handle, {
      send: (bytes) => handle.sendStdin(bytes, { requestTimeoutMs: noTimeout }),
      close: () => handle.closeStdin(),
    })
  }

  /** The SDK starts nothing but a login shell on a terminal, so the command is typed into that. */
  async #runOnTerminal(args: string[], { columns, rows }: NonNullable<Command['terminal']>): Promise<Process> {
    const { pty } = this.#lease.sandbox
    const channel = this.#channel()
    const onData = (bytes: Uint8Array): Promise<void> => channel.receive('stdout', bytes)
    const handle = await pty.create({ cols: columns, rows, timeoutMs: noTimeout, onData })
    const child = channel.attach(handle, {
      send: (bytes) => pty.sendInput(handle.pid, bytes, { requestTimeoutMs: noTimeout }),
    })
    child.stdin?.write(`unset HISTFILE; ${execBash(args)}\n`)
    return child
  }

  #channel(): Channel {
    return new Channel(this.#client.sdk, () => this.#lease.lapse())
  }
}
