import { Worker } from 'node:worker_threads'
import { distFile } from '../../base/dist.ts'
import { brief } from '../../base/text.ts'
import type { KnownVariables } from '../../seams/variables.ts'
import type { Refusal } from './rule.ts'

export interface Request {
  /** Sent only when they differ from the last. */
  declarations?: string
  code?: string
  hasArgs?: boolean
  variables?: KnownVariables
}

/** The mistakes, or why there is no answer. After a failure the thread is of no more use. */
export type Answer = Refusal[] | { failure: string; timedOut?: true }

const EXIT_GRACE_MS = 300

/** One life of the checker: a thread and, under it, TypeScript's process. Takes one request at a time. */
export class CheckerThread {
  /** Shared, because a thread that is blocked on its child cannot answer a message. */
  readonly #compilerPid = new Int32Array(new SharedArrayBuffer(4))
  readonly #worker: Worker
  readonly #exited: Promise<void>
  #alive = true
  #declarations: string | undefined
  #settle: ((answer: Answer) => void) | undefined

  constructor() {
    this.#worker = new Worker(distFile('checker.js'), {
      workerData: this.#compilerPid,
      env: {},
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 4, maxOldGenerationSizeMb: 512 },
    })
    this.#worker.on('message', (reply: Refusal[] | string) =>
      this.#settle?.(Array.isArray(reply) ? reply : { failure: `the checker failed (${brief(reply, 200)})` }),
    )
    // An error is followed by the exit, where it is reported.
    let cause = 'its process ended'
    this.#worker.on('error', (error) => {
      cause = brief(error.message, 200)
    })
    this.#exited = new Promise((resolve) => {
      this.#worker.on('exit', () => {
        this.#alive = false
        this.#killCompiler()
        process.off('exit', this.#killCompiler)
        this.#settle?.({ failure: `the checker stopped (${cause})` })
        resolve()
      })
    })
    this.#worker.unref()
    // Node waits for its threads when it exits, and this one may be blocked on its child.
    process.on('exit', this.#killCompiler)
  }

  get alive(): boolean {
    return this.#alive
  }

  /** Does not keep the host alive. */
  ask(request: Request, limitMs: number): Promise<Answer> {
    const declarations = request.declarations === this.#declarations ? undefined : request.declarations
    this.#declarations = request.declarations ?? this.#declarations
    return new Promise((resolve) => {
      const late: Answer = { failure: `the check took more than ${limitMs / 1000} s`, timedOut: true }
      const timer = setTimeout(() => this.#settle?.(late), limitMs).unref()
      this.#settle = (answer) => {
        clearTimeout(timer)
        this.#settle = undefined
        resolve(answer)
      }
      this.#worker.postMessage({ ...request, declarations })
    })
  }

  async stop(): Promise<void> {
    if (!this.#alive) return this.#exited
    this.#alive = false
    // With a child, the thread ends by itself once it has seen the child go.
    const timer = setTimeout(() => void this.#worker.terminate(), this.#killCompiler() ? EXIT_GRACE_MS : 0)
    this.#worker.ref()
    await this.#exited
    clearTimeout(timer)
  }

  readonly #killCompiler = (): boolean => {
    const pid = Atomics.exchange(this.#compilerPid, 0, 0)
    try {
      return pid > 0 && process.kill(pid, 'SIGKILL')
    } catch {
      return false
    }
  }
}
