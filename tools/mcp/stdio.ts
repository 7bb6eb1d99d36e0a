import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { deserializeMessage, type JSONRPCMessage, serializeMessage, type Transport } from '@modelcontextprotocol/client'
import { killOnHostExit } from '../../base/watchdog.ts'
import { messageTooLarge, readLines } from './lines.ts'

const graceMs = 300

interface Launch {
  command: string
  args: string[]
  cwd: string
  env: Record<string, string>
}

/**
 * The SDK's own stdio transport caps a message, copies its buffer for every chunk, and stops only its direct child.
 * This one takes large messages, and owns a process group, so that a server behind `npx` ends too.
 */
export class ProcessTransport implements Transport {
  onclose?: () => void
  onmessage?: (message: JSONRPCMessage) => void
  /** How the process ended, with the last of its stderr. */
  ending: string | undefined
  readonly #launch: Launch
  #child: ChildProcessWithoutNullStreams | undefined
  #closed: Promise<void> | undefined
  #stderr = ''

  constructor(launch: Launch) {
    this.#launch = launch
  }

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.#launch
    if (!existsSync(cwd)) throw new Error(`Its cwd ${cwd} does not exist.`)
    const child = spawn(command, args, { cwd, env, detached: true })
    if (child.pid === undefined) {
      const [{ code }] = await once(child, 'error')
      throw new Error(`Cannot run ${command}: ${code === 'ENOENT' ? 'no such command' : code}.`)
    }
    this.#child = child
    const release = killOnHostExit(child.pid)
    child.stdin.on('error', () => {})
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-1000)
    })
    readLines(
      child.stdout,
      (line) => this.#receive(line),
      () => {
        this.ending = messageTooLarge
        this.#signal('SIGKILL')
      },
    )
    child.on('exit', () => {
      this.#signal('SIGKILL')
      release()
      // A process that left the group may still hold the pipes.
      setTimeout(() => [child.stdout, child.stderr].map((pipe) => pipe.destroy()), 1000).unref()
    })
    this.#closed = once(child, 'close').then(([code, signal]) => {
      const said = this.#stderr.trim() && ` Its stderr ends: ${this.#stderr.trim()}`
      this.ending ??= `It exited with ${signal ?? `code ${code}`}.${said}`
      this.onclose?.()
    })
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message))
  }

  async close(): Promise<void> {
    if (this.ending) return
    this.#child?.stdin.end()
    const timers = (['SIGTERM', 'SIGKILL'] as const).map((name, at) =>
      setTimeout(() => this.#signal(name), graceMs * (at + 1)),
    )
    await this.#closed
    timers.forEach(clearTimeout)
  }

  #receive(line: string): void {
    let message: JSONRPCMessage
    try {
      message = deserializeMessage(line)
    } catch {
      // Many servers print a banner or logs to stdout.
      return
    }
    this.onmessage?.(message)
  }

  #signal(name: NodeJS.Signals): void {
    try {
      if (this.#child?.pid) process.kill(-this.#child.pid, name)
    } catch {
      // The group is already empty.
    }
  }
}
