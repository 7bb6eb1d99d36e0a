import pLimit from 'p-limit'
import { messageOf } from '../../kernel/index.ts'
import type { CheckOptions, ProgramError } from '../../seams/code-runtime.ts'
import { type Answer, CheckerThread, type Request } from './thread.ts'

const ATTEMPTS = 2
const ABORTED: ProgramError = { kind: 'aborted', message: 'The program was cancelled before it ran.' }

/**
 * Refuses programs by the rule in rule.ts. A program that cannot be checked, in time or at all, is let through, and
 * the caller is told why. Its arguments are still validated when it runs.
 */
export class Checker {
  readonly #limitMs: number
  #thread: CheckerThread | undefined
  readonly #queue = pLimit(1)
  #checkModule: Promise<typeof import('./check-source.ts')> | undefined
  #disposed = false

  constructor({ limitMs = 5000 }: { limitMs?: number } = {}) {
    this.#limitMs = limitMs
  }

  /** Starts TypeScript in the background. */
  warm(declarations?: string): void {
    void this.#enqueue({ declarations })
  }

  /** If `signal` aborts first, resolves with an error of kind `aborted`. */
  async check(
    code: string,
    declarations: string,
    signal: AbortSignal,
    options: CheckOptions = {},
  ): Promise<ProgramError | undefined> {
    this.#checkModule ??= import('./check-source.ts')
    const { checkSource } = await this.#checkModule
    if (signal.aborted) return ABORTED
    const hasArgs = code.includes('args') && /^declare const args\b/m.test(declarations)
    const request = { code, declarations, hasArgs, variables: options.variables }
    const withTypes = (): Promise<Answer> => this.#wait(this.#enqueue(request, signal), signal)
    const { refusal, unchecked, warning } = await checkSource(code, hasArgs, withTypes, options)
    if (signal.aborted) return ABORTED
    if (unchecked && !refusal) options.onUnchecked?.(unchecked)
    if (warning && !refusal) options.onWarning?.(warning)
    return refusal
  }

  async dispose(): Promise<void> {
    this.#disposed = true
    await this.#thread?.stop()
    await this.#queue
  }

  #wait(pending: Promise<Answer>, signal: AbortSignal): Promise<Answer> {
    return new Promise((resolve) => {
      // The thread never keeps the host alive; a caller who waits for it does.
      const keepAlive = setInterval(() => {}, this.#limitMs)
      const finish = (answer: Answer): void => {
        clearInterval(keepAlive)
        signal.removeEventListener('abort', abort)
        resolve(answer)
      }
      const abort = (): void => finish({ failure: 'the check was cancelled' })
      signal.addEventListener('abort', abort)
      void pending.then(finish)
    })
  }

  #enqueue(request: Request, signal?: AbortSignal): Promise<Answer> {
    return this.#queue(() => this.#ask(request, signal)).catch((error: unknown) => ({
      failure: `the checker did not start (${messageOf(error)})`,
    }))
  }

  async #ask(request: Request, signal?: AbortSignal): Promise<Answer> {
    let answer: Answer = { failure: 'the checker has been stopped' }
    for (let attempt = 0; attempt < ATTEMPTS && !this.#disposed && !signal?.aborted; attempt++) {
      if (!this.#thread?.alive) this.#thread = new CheckerThread()
      answer = await this.#thread.ask(request, this.#limitMs)
      if (Array.isArray(answer)) break
      await this.#thread.stop()
      if (answer.timedOut) break
    }
    return answer
  }
}
