import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import type { Socket } from 'node:net'
import path from 'node:path'
import { distFile } from '../../base/dist.ts'
import { killOnHostExit } from '../../base/watchdog.ts'
import { messageOf } from '../../kernel/index.ts'
import type { Engine } from '../../seams/code-runtime.ts'
import { mb, type Settings } from '../settings.ts'
import { encodeFrame, FrameReader } from '../wire/frames.ts'
import { locateEngine } from './engines.ts'
import { residentBytes } from './resident.ts'

export interface RunnerListener {
  message(text: string): void
  /** `reason` is the exit status and the start of what the runner wrote to stderr. */
  died(reason: string): void
}

const maxStderrChars = 2000

function nodeArguments(engine: Engine, { memoryMb }: Settings): string[] {
  const script = distFile('runner.js')
  const modulePath = locateEngine(engine)
  const packages = modulePath.replace(/(?<=[\\/]node_modules)[\\/].*/, '')
  const readable = [path.dirname(script), packages, '/etc/alpine-release']
  return [
    process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission',
    ...readable.map((allowed) => `--allow-fs-read=${allowed}`),
    // QuickJS recurses on Node's stack as well as on its own.
    ...(engine === 'quickjs' ? ['--stack-size=6000'] : ['--allow-addons', '--no-node-snapshot']),
    '--no-warnings',
    ...[script, engine, modulePath, String(memoryMb)],
  ]
}

/** The host's handle on one runner. Between programs the runner prepares an isolate and then reports its size. */
export class RunnerProcess {
  /** Resolves when the process has gone. */
  readonly closed: Promise<void>
  /** Resolves with whether the runner can take a program. */
  ready!: Promise<boolean>
  deathReason = ''
  readonly #child: ChildProcessWithoutNullStreams
  #listener!: RunnerListener
  #idleBytes = 0

  constructor(engine: Engine, timeZone: string, settings: Settings) {
    const child = spawn(process.execPath, nodeArguments(engine, settings), {
      // Detached, so that Ctrl-C at a terminal reaches only the host.
      detached: true,
      cwd: '/',
      env: { TZ: timeZone },
    })
    this.#child = child
    this.#awaitReady()
    const cancelKill = child.pid === undefined ? undefined : killOnHostExit(child.pid)
    let stderr = ''
    child.on('error', (error) => this.#break(error.message))
    child.stdin.on('error', () => {})
    child.stderr.on('data', (chunk) => {
      stderr = (stderr + chunk).slice(0, maxStderrChars)
    })
    this.#readFrames(settings)
    this.closed = new Promise((resolve) => {
      child.on('close', (code, signal) => {
        cancelKill?.()
        this.deathReason ||= `${signal ?? `exit code ${code}`} ${stderr}`.trim()
        this.#listener.died(this.deathReason)
        resolve()
      })
    })
  }

  listen(listener: RunnerListener): void {
    this.#listener = listener
  }

  send(text: string): void {
    this.#child.stdin.write(encodeFrame(text))
  }

  /** Discards a program that has paused, and prepares for the next. */
  reset(): void {
    this.#awaitReady()
    this.send('')
  }

  /** How much resident memory the runner has gained since it took its program. */
  async grownBytes(): Promise<number> {
    return (await residentBytes(this.#child.pid ?? 0)) - this.#idleBytes
  }

  /** Whether this runner keeps the host's event loop alive. */
  hold(held: boolean): void {
    const { stdin, stdout, stderr } = this.#child
    for (const handle of [this.#child, ...([stdin, stdout, stderr] as Socket[])]) handle[held ? 'ref' : 'unref']()
  }

  kill(): Promise<void> {
    this.hold(true)
    this.#child.kill('SIGKILL')
    return this.closed
  }

  #awaitReady(): void {
    this.ready = new Promise((resolve) => {
      const message = (text: string): void => {
        this.#idleBytes = Number(text) || 0
        resolve(true)
      }
      this.listen({ message, died: () => resolve(false) })
    })
  }

  #readFrames({ maxValueMb, maxOutputMb, memoryMb }: Settings): void {
    // A code unit takes at most six bytes of JSON, and no valid message is larger than the runner itself.
    const reader = new FrameReader(Math.min(6 * Math.max(maxValueMb, maxOutputMb) + 128, 2 * memoryMb) * mb)
    this.#child.stdout.on('data', (chunk: Buffer) => {
      try {
        if (!this.deathReason) for (const text of reader.push(chunk)) this.#listener.message(text)
      } catch (error) {
        this.#break(`it sent ${messageOf(error)}`)
      }
    })
  }

  #break(reason: string): void {
    this.deathReason ||= reason
    void this.kill()
  }
}
