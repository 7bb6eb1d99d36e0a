// One sandbox of the stand-in. Its processes are real, and behave as under E2B's daemon: a command leads no process
// group, outlives its stream, and ends only when its output does. It has a home of its own on this machine's disk.
import { spawn } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import fs from 'node:fs'
import type { ServerResponse } from 'node:http'
import { join } from 'node:path'
import { promisify } from 'node:util'

export interface StartRequest {
  process: { cmd: string; args: string[]; envs?: Record<string, string> }
  pty?: { size: { cols: number; rows: number } }
  stdin?: boolean
}

interface Running {
  config: StartRequest['process']
  write(bytes: Buffer): Promise<unknown>
  closeStdin(): void
}

/** A message of a Connect stream. The flag 2 marks the last. */
function envelope(message: object, flags = 0) {
  const json = Buffer.from(JSON.stringify(message))
  const head = Buffer.from([flags, 0, 0, 0, 0])
  head.writeUInt32BE(json.length, 1)
  return Buffer.concat([head, json])
}

export class Machine {
  readonly id = `i${randomBytes(10).toString('hex')}`
  readonly token = randomBytes(16).toString('hex')
  readonly home: string
  readonly processes = new Map<number, Running>()
  readonly #streams = new Set<ServerResponse>()
  readonly #onTimeout: 'pause' | 'kill'
  #timer: NodeJS.Timeout | undefined
  state: 'running' | 'paused' | 'gone' = 'running'

  constructor(top: string, onTimeout: 'pause' | 'kill') {
    this.home = join(top, this.id)
    this.#onTimeout = onTimeout
    fs.mkdirSync(this.home)
  }

  runFor(seconds: number) {
    if (this.state === 'paused') this.#signalAll('SIGCONT')
    this.state = 'running'
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => this[this.#onTimeout](), seconds * 1000)
  }

  /** As with a snapshot of the memory, the processes go on when it is resumed. */
  pause() {
    this.#stop('paused', 'SIGSTOP')
  }

  kill() {
    this.#stop('gone', 'SIGKILL')
  }

  dropStreams() {
    for (const stream of this.#streams) stream.destroy()
  }

  async start({ process: config, pty, stdin }: StartRequest, response: ServerResponse, timeoutMs: number) {
    const env = { PATH: '/usr/local/bin:/usr/bin:/bin', HOME: this.home, TMPDIR: this.home, E2B_SANDBOX_ID: this.id }
    const options = { cwd: this.home, env: { ...env, ...config.envs } }
    // This machine's profile is no part of a sandbox.
    const args = ['--noprofile', ...config.args]
    const send = (event: object) => response.destroyed || response.write(envelope({ event }))
    const data = (name: string) => (bytes: Buffer | string) =>
      send({ data: { [name]: Buffer.from(bytes).toString('base64') } })
    const started = (pid: number, running: Omit<Running, 'config'>) => {
      this.processes.set(pid, { config, ...running })
      send({ start: { pid } })
      data(pty ? 'pty' : 'stdout')('a start-up file that prints\n')
      const timer = timeoutMs > 0 ? setTimeout(() => signal(pid, 'SIGKILL'), timeoutMs) : undefined
      return (exitCode: number | null) => {
        clearTimeout(timer)
        this.processes.delete(pid)
        send({ end: { exitCode: exitCode ?? -1, exited: exitCode !== null } })
        response.end(envelope({}, 2))
      }
    }
    this.#streams.add(response.on('close', () => this.#streams.delete(response)))
    response.writeHead(200, { 'content-type': 'application/connect+json' })
    if (pty) {
      const terminal = (await import('@lydell/node-pty')).spawn(config.cmd, args, {
        ...options,
        ...pty.size,
        encoding: null,
      })
      const end = started(terminal.pid, { write: async (bytes) => terminal.write(bytes), closeStdin() {} })
      terminal.onData(data('pty'))
      terminal.onExit(({ exitCode, signal }) => end(signal ? null : exitCode))
      return
    }
    const child = spawn(config.cmd, args, { ...options, stdio: [stdin ? 'pipe' : 'ignore', 'pipe', 'pipe'] })
    const input = child.stdin?.on('error', () => {})
    const end = started(Number(child.pid), {
      write: (bytes) =>
        input ? promisify<Buffer>(input.write.bind(input))(bytes) : Promise.reject('stdin is not enabled'),
      closeStdin: () => input?.end(),
    })
    child.stdout?.on('data', data('stdout'))
    child.stderr?.on('data', data('stderr'))
    child.on('close', end)
  }

  /** Every process that was started in this sandbox, however deep. Each has inherited its random id. */
  pids() {
    const isOwn = (pid: string) => {
      try {
        return fs.readFileSync(`/proc/${pid}/environ`, 'latin1').includes(`E2B_SANDBOX_ID=${this.id}`)
      } catch {
        return false
      }
    }
    return fs
      .readdirSync('/proc')
      .filter((name) => /^\d+$/.test(name) && isOwn(name))
      .map(Number)
  }

  #stop(state: 'paused' | 'gone', name: NodeJS.Signals) {
    if (this.state === 'gone') return
    this.state = state
    clearTimeout(this.#timer)
    this.dropStreams()
    this.#signalAll(name)
  }

  #signalAll(name: NodeJS.Signals) {
    for (const pid of this.pids()) signal(pid, name)
  }
}

export function signal(pid: number, name: NodeJS.Signals) {
  try {
    process.kill(pid, name)
  } catch {
    // It has ended.
  }
}
