import { DshError } from '../../kernel/index.ts'
import type { Engine } from '../../seams/code-runtime.ts'
import type { Settings } from '../settings.ts'
import { RunnerProcess } from './runner-process.ts'

const maxIdle = 2
/** A burst of programs, as from many sessions at once, takes turns on this many runners. */
const maxBusy = 6
/** A program may wait for a person or for another program, so after this long with no runner freed, one more starts. */
const patienceMs = 500

/** Gives each running program a runner of its own, so that none can stall or kill another. */
export class Pool {
  readonly #settings: Settings
  /** Every live runner, with its engine and time zone, which are fixed when it starts. */
  readonly #kinds = new Map<RunnerProcess, string>()
  #idle: RunnerProcess[] = []
  readonly #busy = new Set<RunnerProcess>()
  readonly #waiting: (() => void)[] = []
  #patience: NodeJS.Timeout | undefined
  #disposed = false

  constructor(settings: Settings) {
    this.#settings = settings
  }

  warm(engine: Engine, timeZone: string): void {
    if (!this.#disposed && this.#busy.size < maxBusy && !this.#findIdle(engine, timeZone))
      this.#park(this.#start(engine, timeZone))
  }

  async acquire(engine: Engine, timeZone: string): Promise<RunnerProcess> {
    if (this.#busy.size >= maxBusy || this.#waiting.length > 0) await this.#waitForTurn()
    for (;;) {
      if (this.#disposed) throw new DshError('runtime-disposed', 'The code runtime has been unloaded.')
      const idle = this.#findIdle(engine, timeZone)
      const runner = idle ?? this.#start(engine, timeZone)
      this.#unpark(runner)
      this.#busy.add(runner)
      runner.hold(true)
      if ((await runner.ready) && !runner.deathReason) return runner
      // A used runner may have exited to free its memory. If a new one exits, something is wrong.
      if (!idle && !this.#disposed) {
        throw new DshError('runner-failed', `The ${engine} runner did not start: ${runner.deathReason}`)
      }
    }
  }

  /** Takes back a runner whose program has paused. */
  release(runner: RunnerProcess): void {
    runner.reset()
    this.#park(runner)
    this.#free(runner)
  }

  async dispose(): Promise<void> {
    this.#disposed = true
    await Promise.all([...this.#kinds.keys()].map((runner) => runner.kill()))
  }

  #waitForTurn(): Promise<void> {
    this.#patience ??= setInterval(() => this.#admitNext(), patienceMs)
    return new Promise((admit) => this.#waiting.push(admit))
  }

  #free(runner: RunnerProcess): void {
    if (this.#busy.delete(runner)) this.#admitNext()
  }

  #admitNext(): void {
    this.#waiting.shift()?.()
    if (this.#waiting.length > 0) return void this.#patience?.refresh()
    clearInterval(this.#patience)
    this.#patience = undefined
  }

  #findIdle(engine: Engine, timeZone: string): RunnerProcess | undefined {
    return this.#idle.find((runner) => this.#kinds.get(runner) === `${engine} ${timeZone}`)
  }

  #start(engine: Engine, timeZone: string): RunnerProcess {
    const runner = new RunnerProcess(engine, timeZone, this.#settings)
    this.#kinds.set(runner, `${engine} ${timeZone}`)
    void runner.closed.then(() => {
      this.#kinds.delete(runner)
      this.#unpark(runner)
      this.#free(runner)
    })
    return runner
  }

  #park(runner: RunnerProcess): void {
    if (this.#disposed) return
    runner.hold(false)
    if (this.#idle.push(runner) > maxIdle) void this.#idle.shift()?.kill()
  }

  #unpark(runner: RunnerProcess): void {
    this.#idle = this.#idle.filter((other) => other !== runner)
  }
}
