import { Worker } from 'node:worker_threads'
import { distFile } from '../../base/dist.ts'
import { brief } from '../../base/text.ts'
import { ifHostDies } from '../../base/watchdog.ts'
import type { KnownVariables } from '../../seams/variables.ts'
import { CompilerSlot } from './compiler-slot.ts'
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

/** What the thread sends: first its child's id, and then for each request the mistakes or the text of an error. */
type Message = { compilerPid: number } | Refusal[] | string

/** A thread that has not ended by then is stuck in its own code. It is terminated, though its child is not reaped. */
const EXIT_GRACE_MS = 1000

/** One life of the checker: a thread and, under it, TypeScript's process. Takes one request at a time. */
export class CheckerThread {
  readonly #compiler = new CompilerSlot()
  readonly #worker: Worker
  readonly #exited: Promise<void>
  #alive = true
  #declarations: string | undefined
  #settle: ((answer: Answer) => void) | undefined
  #releaseWatchdog: (() => void) | undefined

  constructor() {
    this.#worker = new Worker(distFile('checker.js'), {
      workerData: this.#compiler.memory,
      env: {},
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 4, maxOldGenerationSizeMb: 512 },
    })
    this.#worker.on('message', (message: Message) => this.#receive(message))
    // An error is followed by the exit, where it is reported.
    let cause = 'its process ended'
    this.#worker.on('error', (error) => {
      cause = brief(error.message, 200)
    })
    this.#exited = new Promise((resolve) => {
      this.#worker.on('exit', () => {
        this.#alive = false
        this.#killCompiler()
        this.#releaseWatchdog?.()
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

  #receive(message: Message): void {
    if (Array.isArray(message)) this.#settle?.(message)
    else if (typeof message === 'string') this.#settle?.({ failure: `the checker failed (${brief(message, 200)})` })
    // An idle compiler ends when its pipe closes, but a busy one would not notice that the host has died.
    else if (message.compilerPid > 0) this.#releaseWatchdog = ifHostDies(['kill', '-9', String(message.compilerPid)])
  }

  readonly #killCompiler = (): boolean => this.#compiler.close()
}
