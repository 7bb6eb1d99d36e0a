import { setTimeout } from 'node:timers/promises'
import { DshError } from '../../kernel/index.ts'
import type { Agent, Mode } from '../../seams/agent.ts'
import type { Process } from '../../seams/subprocess.ts'
import type { Call } from '../../seams/tools.ts'

const maxUnreadChars = 32 * 2 ** 20
const maxRunning = 32

/** A process that outlasts its call, with the output that nobody has taken yet. */
export class Background {
  readonly child: Process
  /** The mode that it was confined for. */
  readonly mode: Mode
  readonly ended: Promise<void>
  running = true
  exitCode: number | null = null
  /** When output last came. */
  lastOutputAt = Date.now()
  /** The end of stdout, taken or not. */
  tail = ''
  /** The end of each stream, for the report of a job that fails. */
  readonly lastOutput = { stdout: '', stderr: '' }
  #unread = { stdout: '', stderr: '' }

  constructor(child: Process, mode: Mode) {
    this.child = child
    this.mode = mode
    const streams = (['stdout', 'stderr'] as const).map((name) => {
      const stream = child[name].setEncoding('utf8').on('data', (text: string) => {
        this.#unread[name] += text
        if (name === 'stdout') this.tail = (this.tail + text).slice(-200)
        this.lastOutput[name] = (this.lastOutput[name] + text).slice(-2000)
        this.lastOutputAt = Date.now()
        // The process waits rather than have its output dropped.
        if (this.#unread[name].length > maxUnreadChars) stream.pause()
      })
      return new Promise((closed) => stream.once('close', closed))
    })
    // A provider that has lost its process rejects, and nobody may be waiting.
    this.ended = child.exited
      .catch(() => null)
      .then(async (exitCode) => {
        await Promise.race([Promise.all(streams), setTimeout(150)])
        this.exitCode = exitCode
        this.running = false
      })
  }

  get unread(): string {
    return this.#unread.stdout
  }

  take(): { stdout: string; stderr: string } {
    const taken = this.#unread
    this.#unread = { stdout: '', stderr: '' }
    this.child.stdout.resume()
    this.child.stderr.resume()
    return taken
  }

  /** Waits until the process ends, `done` holds, or the time is up. */
  async wait(ms: number, signal: AbortSignal, done: () => boolean = () => false): Promise<void> {
    for (const until = Date.now() + ms; this.running && !done() && Date.now() < until; )
      await setTimeout(10, undefined, { signal })
  }

  async kill(): Promise<void> {
    this.child.kill()
    await this.ended
    this.child.stdout.destroy()
    this.child.stderr.destroy()
  }
}

/** Each agent's background processes of one kind. They end with its session. */
export class Backgrounds {
  readonly #kind: string
  readonly #byAgent = new Map<Agent, Map<string, Background>>()

  constructor(kind: string) {
    this.#kind = kind
  }

  async start({ agent, id: callId }: Call, spawn: () => Promise<Process>): Promise<string> {
    const own = this.#byAgent.get(agent) ?? new Map<string, Background>()
    if ([...own.values()].filter(({ running }) => running).length >= maxRunning) {
      throw new DshError('too-many', `At most ${maxRunning} ${this.#kind}s can run at once. End one first.`)
    }
    // Unique in the log, so that an id from before a restart never names a new process.
    const id = `${this.#kind}-${callId}`
    const { mode } = agent
    this.#byAgent.set(agent, own.set(id, new Background(await spawn(), mode)))
    return id
  }

  get({ agent }: Call, id: string): Background {
    const found = this.#byAgent.get(agent)?.get(id)
    if (found) return found
    throw new DshError(
      `${this.#kind}-unknown`,
      `There is no ${this.#kind} "${id}". A ${this.#kind} ends when dsh exits.`,
    )
  }

  /** Of one agent, or of all. */
  async end(agent?: Agent): Promise<void> {
    for (const [owner, own] of this.#byAgent) {
      if (agent && owner !== agent) continue
      this.#byAgent.delete(owner)
      await Promise.all([...own.values()].map((process) => process.kill()))
    }
  }
}
