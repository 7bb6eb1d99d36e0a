import type {
  CheckOptions,
  CodeRuntime,
  Engine,
  Program,
  ProgramEnd,
  ProgramError,
  ProgramHost,
} from '../../seams/code-runtime.ts'
import type { ProgramNames } from '../../seams/variables.ts'
import { globals } from '../check/globals.ts'
import { Checker } from '../check/index.ts'
import { limitError, mb, type Settings } from '../settings.ts'
import { cancelled } from './endings.ts'
import { defaultEngine, isolatedVmProblem, locateEngine } from './engines.ts'
import { Pool } from './pool.ts'
import { Run } from './run.ts'

export class Runtime implements CodeRuntime {
  readonly globals = globals
  readonly #settings: Settings
  readonly #pool: Pool
  readonly #checker = new Checker()
  #compiler: Promise<typeof import('../compile/index.ts')> | undefined

  constructor(settings: Settings) {
    // A missing engine fails the boot, not the first program.
    if (settings.engine) locateEngine(settings.engine)
    this.#settings = settings
    this.#pool = new Pool(settings)
  }

  /** Found when first asked for, so that a command which runs no program does not try to load isolated-vm. */
  get engine(): Engine {
    return this.#settings.engine ?? defaultEngine()
  }

  get fallbackReason(): string | undefined {
    return this.#settings.engine ? undefined : isolatedVmProblem()
  }

  get engines(): Engine[] {
    return [...new Set<Engine>([defaultEngine(), 'quickjs'])]
  }

  warm({ checker, declarations }: Parameters<CodeRuntime['warm']>[0]): void {
    // This starts first, since it takes longest.
    if (checker && this.#settings.check) this.#checker.warm(declarations)
    this.#pool.warm(this.engine, new Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'UTC')
    // Whatever fails here fails again when it is needed, where it can be reported.
    this.#loadCompiler().catch(() => {})
  }

  async names(code: string): Promise<ProgramNames> {
    return (await this.#loadCompiler()).namesOf(this.#tooLong(code) ? '' : code)
  }

  async check(
    code: string,
    declarations: string,
    signal: AbortSignal,
    options: CheckOptions = {},
  ): Promise<ProgramError | undefined> {
    if (this.#tooLong(code)) return limitError('maxSourceMb', this.#settings)
    if (this.#settings.check) return this.#checker.check(code, declarations, signal, options)
    const error = await this.syntaxError(code)
    if (!error) options.onUnchecked?.('the check is turned off (code-runtime.check)')
    return error
  }

  async syntaxError(code: string): Promise<ProgramError | undefined> {
    if (this.#tooLong(code)) return limitError('maxSourceMb', this.#settings)
    const compiled = await (await this.#loadCompiler()).compile(code, false, this.engine)
    return 'error' in compiled ? compiled.error : undefined
  }

  async run(program: Program, host: ProgramHost, signal: AbortSignal): Promise<ProgramEnd> {
    const { code, engine = this.engine, timeZone, inspectAt } = program
    const settings = this.#settings
    if (this.#tooLong(code)) return { error: limitError('maxSourceMb', settings) }
    // A runner can start while the program compiles.
    this.#pool.warm(engine, timeZone)
    const compiled = await (await this.#loadCompiler()).compile(code, inspectAt !== undefined, engine, program)
    if ('error' in compiled) return compiled
    if (signal.aborted) return { error: cancelled(signal) }
    const runner = await this.#pool.acquire(engine, timeZone)
    const release = (): void => this.#pool.release(runner)
    return new Run({ program, compiled, host, settings, runner, release }).start(signal)
  }

  async dispose(): Promise<void> {
    await Promise.all([this.#pool.dispose(), this.#checker.dispose()])
  }

  #tooLong(code: string): boolean {
    return code.length > this.#settings.maxSourceMb * mb
  }

  #loadCompiler(): Promise<typeof import('../compile/index.ts')> {
    this.#compiler ??= import('../compile/index.ts')
    return this.#compiler
  }
}
