import type { ProgramError } from '../../seams/code-runtime.ts'
import type { Refusal } from './rule.ts'
import { CheckerThread, type Request } from './thread.ts'

const ATTEMPTS = 2
const ABORTED: ProgramError = { kind: 'aborted', message: 'The program was cancelled before it ran.' }

/**
 * Refuses programs by the rule in rule.ts. A program that cannot be checked, in time or at all, is let through:
 * its arguments are still validated when it runs.
 */
export class Checker {
  readonly #limitMs: number
  #thread: CheckerThread | undefined
  #queue: Promise<unknown> = Promise.resolve()
  #judge: Promise<typeof import('./judge.ts')> | undefined
  #disposed = false

  constructor({ limitMs = 5000 }: { limitMs?: number } = {}) {
    this.#limitMs = limitMs
  }

  /** Starts TypeScript in the background. */
  warm(declarations?: string): void {
    void this.#enqueue({ declarations })
  }

  /** If `signal` aborts first, resolves with an error of kind `aborted`. */
  async check(code: string, declarations: string, signal: AbortSignal): Promise<ProgramError | undefined> {
    this.#judge ??= import('./judge.ts')
    const { judge } = await this.#judge
    if (signal.aborted) return ABORTED
    const hasArgs = code.includes('args') && /^declare const args\b/m.test(declarations)
    const withTypes = (): Promise<Refusal[]> =>
      this.#wait(this.#enqueue({ code, declarations, hasArgs }, signal), signal)
    const refusal = await judge(code, hasArgs, withTypes)
    return signal.aborted ? ABORTED : refusal
  }

  async dispose(): Promise<void> {
    this.#disposed = true
    await this.#thread?.stop()
    await this.#queue
  }

  #wait(answer: Promise<Refusal[]>, signal: AbortSignal): Promise<Refusal[]> {
    return new Promise((resolve) => {
      // The thread never keeps the host alive; a caller who waits for it does.
      const keepAlive = setInterval(() => {}, this.#limitMs)
      const finish = (mistakes: Refusal[]): void => {
        clearInterval(keepAlive)
        signal.removeEventListener('abort', abort)
        resolve(mistakes)
      }
      const abort = (): void => finish([])
      signal.addEventListener('abort', abort)
      void answer.then(finish)
    })
  }

  #enqueue(request: Request, signal?: AbortSignal): Promise<Refusal[]> {
    const answer = this.#queue.then(() => this.#ask(request, signal)).catch(() => [])
    this.#queue = answer
    return answer
  }

  async #ask(request: Request, signal?: AbortSignal): Promise<Refusal[]> {
    for (let attempt = 0; attempt < ATTEMPTS && !this.#disposed && !signal?.aborted; attempt++) {
      if (!this.#thread?.alive) this.#thread = new CheckerThread()
      const answer = await this.#thread.ask(request, this.#limitMs)
      if (Array.isArray(answer)) return answer
      await this.#thread.stop()
      if (answer === 'timed-out') break
    }
    return []
  }
}
