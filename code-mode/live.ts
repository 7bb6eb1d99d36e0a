// Runs a program with real tools, and logs everything that it observes so that it can be replayed (see replay.ts).
//
// Resuming after a crash starts the program again from its first line. Calls that have a result in the log get that
// result and do not run. Any other call is held until the program has caught up with its log, so that a program which
// diverges on the way has no new effect.

import { randomInt } from 'node:crypto'
import { textsIn } from '../base/call-tree.ts'
import { fullName } from '../base/calls.ts'
import { isSuspension, suspension } from '../base/suspension.ts'
import type {
  CallResult,
  ClockReadings,
  CodeRuntime,
  PastCalls,
  ProgramCall,
  ProgramEnd,
  ProgramHost,
  ToolName,
} from '../seams/code-runtime.ts'
import type { SessionEvents } from '../seams/events.ts'
import type { Json } from '../seams/json.ts'
import type { ProgramRecord } from '../seams/records.ts'
import type { Call, Dispatcher, Tool, Tools } from '../seams/tools.ts'
import { checkProgram } from './check.ts'
import { Divergence, Recording, resultOf } from './recording.ts'
import { storeOf } from './store.ts'
import { withVariables } from './variables/index.ts'
import { notebookOf } from './variables/notebook.ts'

export interface ProgramRun extends ProgramEnd {
  logs: string[]
  /** The variables that it took over and, after a failure, those that are there to go on with, newest first. */
  names?: { used: string[]; kept: string[] }
  logValues?: ProgramRecord['logValues']
}

type Start = SessionEvents['program/start']

interface Services {
  tools: Tools
  codeRuntime: CodeRuntime
}

const toolNames = new WeakMap<readonly Tool[], ToolName[]>()
let localZone: string | undefined

/**
 * Runs the program of a call and logs all that it observes. If the call is being resumed, the program first
 * replays its record. `saved` is set for a saved program, which was checked when it was saved.
 */
export async function runProgram(
  services: Services,
  call: Call,
  code: string,
  saved?: { args: Json },
): Promise<ProgramRun> {
  const { tools, codeRuntime } = services
  const { agent, earlier } = call
  const record = earlier?.program
  if (record?.end)
    return withNames(call, record.start, { ...record.end, logs: record.logs, logValues: record.logValues })
  const dispatcher = tools.dispatcher(agent, call)
  call.source = record?.start?.code ?? code
  const describe = (): Start => describeStart(call, codeRuntime, dispatcher.tools)
  const begin = (start: Start): Promise<ProgramRun> =>
    runStarted(codeRuntime, call, dispatcher, agent.session.append('program/start', start).data)
  if (record?.start) return runStarted(codeRuntime, call, dispatcher, record.start)
  if (saved) return begin({ ...describe(), code, ...saved })
  return withVariables(codeRuntime, call, code, async ({ refusal, declarations, known, logged }) => {
    const error =
      refusal ??
      (await checkProgram(codeRuntime, call, code, (await tools.declare(dispatcher.tools)) + declarations, known))
    return error ? logEnd(call, { error, logs: [] }) : begin({ ...describe(), ...logged })
  })
}

async function runStarted(
  codeRuntime: CodeRuntime,
  call: Call,
  dispatcher: Dispatcher,
  start: Start,
): Promise<ProgramRun> {
  const { earlier, signal } = call
  const notebook = notebookOf(call.agent.session)
  const host = new LiveHost(call, dispatcher)
  const record = earlier?.program
  const past = record?.start && { wakes: record.wakes, clock: record.clock, stop: false, calls: host }
  const engine = codeRuntime.engines.includes(start.engine) ? start.engine : undefined
  const texts = textsIn(call.name, call.args)
  notebook.started(start)
  const { resumable, ...end } = await codeRuntime.run(
    { ...start, engine, code: call.source ?? '', texts, past },
    host,
    signal,
  )
  if (host.broken) throw host.broken
  if (resumable) throw suspension(end.error?.message ?? '')
  const missing = start.declares?.filter((name) => !host.reachedNames.has(name))
  const unset = missing?.length ? missing : undefined
  notebook.ended(start, unset)
  return withNames(call, start, logEnd(call, { ...end, logs: host.logs, logValues: host.logValues }, unset))
}

/** Adds what the report says about variables. A saved program, whose code is in its start, has none. */
function withNames(call: Call, start: Start | undefined, run: ProgramRun): ProgramRun {
  if (!start || start.code !== undefined) return run
  const used = start.takes?.filter((name) => !start.declares?.includes(name)) ?? []
  return { ...run, names: { used, kept: run.error ? notebookOf(call.agent.session).kept() : [] } }
}

function describeStart(call: Call, { engine }: CodeRuntime, tools: readonly Tool[]): Start {
  const listed =
    toolNames.get(tools) ?? tools.filter((tool) => !tool.modelOnly).map(({ name, namespace }) => ({ name, namespace }))
  toolNames.set(tools, listed)
  localZone ??= Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'UTC'
  return { call: call.id, seed: randomInt(2 ** 31), timeZone: localZone, engine, tools: listed }
}

function logEnd(call: Call, run: ProgramRun, unset?: string[]): ProgramRun {
  call.agent.session.append('program/end', {
    call: call.id,
    value: run.value,
    error: run.error,
    finish: run.finish,
    unset,
  })
  return run
}

class LiveHost implements ProgramHost, PastCalls {
  readonly logs: string[] = []
  readonly reachedNames = new Set<string>()
  readonly logValues = new Map<number, Json[]>()
  /** Set if the log could not be written or read. */
  broken: unknown
  readonly #call: Call
  readonly #dispatcher: Dispatcher
  readonly #recording: Recording | undefined
  /** The store as this program has seen it. A key keeps its value here even if another program sets it meanwhile. */
  readonly #seen: Map<string, Json | undefined>
  readonly #failed = new AbortController()
  /** Starts the new calls that wait for the program to catch up with its log. Undefined once it has. */
  #held: (() => void)[] | undefined

  constructor(call: Call, dispatcher: Dispatcher) {
    const { earlier, agent } = call
    this.#call = call
    this.#dispatcher = dispatcher
    this.#seen = new Map(earlier?.program?.stored)
    if (!earlier?.program?.start) return
    this.#recording = new Recording(earlier.program, earlier.children, agent.ctx.get('secrets')?.mask ?? String)
    this.#held = []
  }

  call(made: ProgramCall, signal: AbortSignal): Promise<CallResult> {
    const earlier = this.#recording?.call(made)
    const { n, tool, args, line } = made
    const dispatch = (): Promise<CallResult> =>
      this.#dispatcher
        .call({ name: fullName(tool), args, line, n, signal, withdrawn: this.#failed.signal, earlier })
        .then(resultOf, (error: unknown) => {
          if (isSuspension(error)) throw error
          this.broken = error
          return { ok: false, error: { code: 'log-write', message: 'The log cannot be written.' } }
        })
    const held = earlier?.result ? undefined : this.#held
    if (!held) return dispatch()
    // A recorded wake needs this call's result. Without it the program cannot catch up, and would wait for ever.
    if (this.#recording?.woke(n))
      throw new Divergence(`Line ${line} calls ${fullName(tool)}, whose result is missing from the log.`, line)
    return new Promise((resolve) => held.push(() => resolve(this.#failed.signal.aborted ? notRun : dispatch())))
  }

  prefetchResult(n: number): CallResult | null | undefined {
    try {
      return this.#recording?.prefetchResult(n)
    } catch (error) {
      this.broken = error
      throw error
    }
  }

  replayed(made: ProgramCall): void {
    this.#recording?.call(made)
  }

  output(text: string, values?: Json[]): void {
    if (values) this.logValues.set(this.logs.length, values)
    this.logs.push(text)
    if (!this.#recording?.output(text))
      this.#call.agent.session.append('program/output', { call: this.#call.id, text, values })
  }

  storeGet(key: string): Json | undefined {
    if (this.#seen.has(key)) return this.#seen.get(key)
    const { session } = this.#call.agent
    const entry = storeOf(session).get(key)
    session.append('store/get', { call: this.#call.id, key, from: entry?.seq })
    this.#seen.set(key, entry?.value)
    return entry?.value
  }

  storeSet(key: string, value: Json | undefined): void {
    const { session } = this.#call.agent
    this.#seen.set(key, value)
    if (this.#recording?.storeWrite(key, value)) return
    storeOf(session).set(key, { seq: session.append('store/set', { call: this.#call.id, key, value }).seq, value })
  }

  reached(names: string[]): void {
    for (const name of names) this.reachedNames.add(name)
  }

  woke(settled: number[]): void {
    this.#call.agent.session.append('program/wake', { call: this.#call.id, settled })
  }

  readClock(readings: ClockReadings): void {
    this.#call.agent.session.append('program/clock', { call: this.#call.id, readings })
  }

  caughtUp(): void {
    this.#recording?.assertAllCalled()
    this.#release()
  }

  failing(): void {
    this.#failed.abort()
    this.#release()
  }

  waitedMs(): number {
    return this.#call.agent.ctx.get('approval')?.waitedMs(this.#call) ?? 0
  }

  #release(): void {
    const held = this.#held ?? []
    this.#held = undefined
    for (const start of held) start()
  }
}

const notRun: CallResult = { ok: false, error: { code: 'aborted', message: 'The call did not run.' } }
