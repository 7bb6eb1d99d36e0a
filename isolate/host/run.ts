import { setMaxListeners } from 'node:events'
import { fullName } from '../../base/calls.ts'
import { isSuspension, suspension } from '../../base/suspension.ts'
import { messageOf } from '../../kernel/index.ts'
import type { CallResult, Program, ProgramEnd, ProgramError, ProgramHost, ToolName } from '../../seams/code-runtime.ts'
import type { Compiled } from '../compile/index.ts'
import { limitError, mb, type Settings } from '../settings.ts'
import { parseMessage } from '../wire/messages.ts'
import type { Ending, Request } from '../wire/protocol.ts'
import { abortedError, cancelled, deathError, endOf, placed, wasKilled } from './endings.ts'
import { Meter } from './meter.ts'
import type { RunnerProcess } from './runner-process.ts'
import { startMessage, toolTable } from './setup.ts'
import { diverged, Wakes } from './wakes.ts'

/** A wake is one string, and V8 has none longer than 512 MB. */
const maxWaitingMb = 500

export interface RunOptions {
  program: Program
  compiled: Compiled
  host: ProgramHost
  settings: Settings
  runner: RunnerProcess
  /** Takes the runner back, unless it had to be killed. */
  release(): void
}

/** One program on one runner. They take turns: the runner computes until the program is idle, then waits for a wake. */
export class Run {
  readonly #options: RunOptions
  readonly #calls = new AbortController()
  readonly #wakes: Wakes
  readonly #meter: Meter
  #end: ProgramEnd | undefined
  #finish: (end: ProgramEnd) => void = () => {}
  #variables: ProgramEnd['variables']
  #answer: ProgramEnd['finish']
  readonly #unsent = new Map<ToolName, number>()
  #requested = 0
  #waitingChars = 0
  #caughtUp: boolean

  constructor(options: RunOptions) {
    const { program, host, runner, settings } = options
    this.#options = options
    this.#caughtUp = !program.past
    setMaxListeners(0, this.#calls.signal)
    this.#wakes = new Wakes(program.past, () => this.#guard(() => this.#advance()))
    this.#meter = new Meter(settings, {
      waitedMs: () => host.waitedMs(),
      grownBytes: async () => (this.#end ? 0 : runner.grownBytes()),
      exceed: (limit) => this.#stop(limitError(limit, settings)),
      abort: (error) => this.#stop(abortedError(messageOf(error))),
    })
  }

  async start(signal: AbortSignal): Promise<ProgramEnd> {
    const { program, compiled, runner, settings } = this.#options
    const ended = new Promise<ProgramEnd>((resolve) => {
      this.#finish = resolve
    })
    const cancel = (): void => this.#stop(cancelled(signal), isSuspension(signal.reason))
    runner.listen({
      message: (text) => this.#guard(() => this.#end || this.#receive(text)),
      died: (reason) => this.#stop(deathError(reason, settings), wasKilled(reason) || this.#isResumed),
    })
    this.#meter.resume()
    signal.addEventListener('abort', cancel)
    if (signal.aborted) cancel()
    else this.#guard(() => runner.send(startMessage(program, compiled, settings)))
    const end = await ended
    signal.removeEventListener('abort', cancel)
    this.#meter.stop()
    if (this.#answer) end.finish = this.#answer
    if (end.finish && this.#unsent.size > 0)
      end.finish.unsent = [...this.#unsent].map(([tool, line]) => ({ tool: fullName(tool), line }))
    return this.#variables ? { ...end, variables: this.#variables } : end
  }

  #guard(action: () => unknown): void {
    try {
      action()
    } catch (error) {
      this.#stop(abortedError(messageOf(error)))
    }
  }

  #receive(text: string): unknown {
    const { program, compiled, host, runner, settings } = this.#options
    const message = parseMessage(text)
    switch (message[0]) {
      case 'idle':
        return this.#paused(message[1], message[2])
      case 'replayed':
        return this.#replayed(message[1])
      case 'prefetch':
        return this.#sendWakes(this.#wakes.takeBatch())
      case 'cpu':
        return this.#meter.countCpu(message[1])
      case 'clock':
        return host.readClock(message[1])
      case 'output':
        return (
          this.#meter.countText('maxOutputMb', (message[2] ? text : message[1]).length) &&
          host.output(message[1].toWellFormed(), message[2])
        )
      case 'finish':
        this.#answer = { answer: message[1].toWellFormed(), expected: message[2] }
        return this.#meter.countText('maxOutputMb', message[1].length)
      case 'unsent':
        return this.#unsent.set(this.#toolAt(message[1]), compiled.lineAt(message[2]) ?? 1)
      case 'set':
        return this.#meter.countText('maxStoreMb', text.length) && host.storeSet(message[1], message[2])
      case 'get':
        return runner.send(JSON.stringify([host.storeGet(message[1])].filter((value) => value !== undefined)))
      case 'namespace':
        return runner.send(JSON.stringify(toolTable(program.tools, message[1])))
      case 'reached':
        return host.reached?.(message[1])
      case 'collected':
        return host.collected?.(message[1])
      case 'limit':
        return this.#stop(placed(limitError(message[1], settings), compiled.lineAt(message[2])))
      case 'variables':
        this.#variables = Object.assign(this.#variables ?? {}, { [message[1]]: message[2] })
        return message[1] === program.inspectAt?.at(-1) && this.#stop(abortedError(`Stopped at call ${message[1]}.`))
    }
  }

  #replayed(pauses: Request[][]): void {
    for (const requests of pauses) {
      for (const request of requests) if (!this.#end) this.#submit(request)
      if (this.#end) return
      this.#wakes.markReplayed()
    }
    this.#meter.pause(pauses.length)
    this.#meter.resume()
  }

  #paused(requests: Request[], ending: Ending | undefined): void {
    const { program, compiled, host, settings } = this.#options
    this.#meter.pause()
    for (const request of requests) if (!this.#end) this.#submit(request)
    if (this.#end) return
    if (this.#wakes.replaying && ending) throw diverged('it ended early')
    this.#wakes.assertAwaited()
    if (!this.#caughtUp && !this.#wakes.replaying) {
      this.#caughtUp = true
      host.caughtUp()
    }
    const end = ending && endOf(ending, compiled, settings)
    if (end?.error && !this.#end) host.failing()
    if (end) this.#conclude(end.error?.kind === 'memory' && this.#isResumed ? { ...end, resumable: true } : end)
    // `stop` marks a pure replay. It ends with its log, because nothing would answer any later call.
    if (this.#caughtUp && program.past?.stop) this.#stop(abortedError('The log of the program ends here.'))
    else if (end?.error?.kind === 'memory') this.#stop(end.error)
    else this.#advance()
  }

  #submit(request: Request): void {
    const { program, compiled, host } = this.#options
    const n = request[1]
    if (request[0] !== 'clear' && n !== this.#requested++) throw new Error('The runner numbered a call wrongly.')
    if (request[0] === 'clear') this.#wakes.clearTimer(n)
    else if (request[0] === 'timer') this.#wakes.addTimer(n, request[2])
    else if (this.#meter.countCall()) {
      const call = { n, tool: this.#toolAt(request[2]), args: request[4], line: compiled.lineAt(request[3]) ?? 1 }
      if (this.#wakes.addIfPrefetched(n)) program.past?.calls?.replayed(call)
      else this.#track(n, host.call(call, this.#calls.signal))
    }
  }

  #toolAt(index: number): ToolName {
    const tool = this.#options.program.tools[index]
    if (!tool) throw new Error('The runner called a tool that does not exist.')
    return tool
  }

  #track(n: number, call: Promise<CallResult>): void {
    this.#wakes.addCall(n)
    call.then(
      (result) => this.#settle(n, result),
      (error) => {
        this.#stop(abortedError(messageOf(error)), isSuspension(error) || this.#isResumed)
        this.#wakes.settle(n, { ok: false, error: { code: 'aborted', message: messageOf(error) } })
      },
    )
  }

  /** Results wait in this process while the program computes. They count against its memory, since it must take them. */
  #settle(n: number, result: CallResult): void {
    const { settings } = this.#options
    if (result.ok && !this.#wakes.replaying) this.#waitingChars += result.json.length
    if (this.#waitingChars > settings.memoryMb * mb) this.#stop(limitError('memoryMb', settings))
    else if (this.#waitingChars > maxWaitingMb * mb) {
      const message = `More than ${maxWaitingMb} MB of results were waiting for the program. Make fewer calls at once.`
      this.#stop({ kind: 'limit', message })
    }
    // A program that has ended takes no result, so none is kept.
    this.#wakes.settle(n, this.#end ? { ok: true, json: 'null' } : result)
  }

  /** Wakes the program if it is paused and something has settled, or finishes once it has ended and all has. */
  #advance(): void {
    if (this.#end) {
      if (this.#wakes.unsettledCalls === 0) this.#finish(this.#end)
      return
    }
    if (this.#meter.computing) return
    const wakes = this.#wakes.next((settled) => this.#options.host.woke(settled))
    if (!wakes || this.#end) return
    this.#waitingChars = 0
    this.#sendWakes(wakes)
    this.#meter.resume()
  }

  #sendWakes(wakes: string): void {
    this.#options.runner.send(wakes)
    this.#wakes.prepare()
  }

  /** Sets the outcome and releases the runner. Only the first call has an effect. */
  #conclude(end: ProgramEnd): void {
    if (this.#end) return
    this.#end = end
    this.#wakes.stopTimers()
    const { runner, release } = this.#options
    if (this.#meter.computing || runner.deathReason || end.error?.kind === 'memory') void runner.kill()
    else release()
    this.#meter.pause()
  }

  get #isResumed(): boolean {
    return this.#options.program.past?.stop === false
  }

  /** A resume that is stopped, by a limit or a divergence, can be tried again once the cause is mended. */
  #stop(error: ProgramError, resumable = this.#isResumed): void {
    this.#conclude(resumable ? { error, resumable } : { error })
    this.#calls.abort(this.#end?.resumable ? suspension(error.message) : new Error(error.message))
    this.#advance()
  }
}
