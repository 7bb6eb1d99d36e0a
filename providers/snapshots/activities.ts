import { once } from 'node:events'
import { resolve } from 'node:path'
import { outermost } from '../../base/calls.ts'
import { isObject } from '../../base/json.ts'
import type { Agent } from '../../seams/agent.ts'
import type { Process } from '../../seams/subprocess.ts'
import type { Call } from '../../seams/tools.ts'
import { pathsNamedBy } from './ignored-contents.ts'
import type { Activity, LinkedFile, Recorder } from './recorder.ts'

/** The built-in tools that wait on a job or a terminal without giving it a command. */
const waitingTools = new Set(['job_output', 'job_kill', 'terminal_read', 'terminal_close'])
/** A program that starts a job and then waits for it is waiting between the two calls as well, for up to this long. */
const lingerMs = 200

/** Turns the calls and background processes of one harness into activities for the recorder. */
export class Activities {
  readonly #recorder: Recorder
  readonly #warn: (message: string) => void
  /** Those that outlast their calls, each with what ends it. */
  readonly #lingering = new Map<Activity, () => Promise<void>>()
  readonly #background = new Set<Activity>()
  /** The problems that each program has been told of. */
  readonly #told = new WeakMap<Call, Set<string>>()

  constructor(recorder: Recorder, warn: (message: string) => void) {
    this.#recorder = recorder
    this.#warn = warn
  }

  runsShell(call: Call): boolean {
    const { command, escalate, ask } = call.tool.access?.(call.args) ?? {}
    // Another agent's program changes files out of sight, as a shell does.
    if (call.tool.composite && ask) return true
    if (command !== undefined) return call.agent.mode !== 'read-only' || escalate !== undefined
    return waitingTools.has(call.name) && [...this.#background].some((job) => job.call.agent === call.agent)
  }

  /** Puts what changes while `work` runs down to the call. */
  async during<Result>(call: Call, work: () => Promise<Result>): Promise<Result> {
    const { session } = call.agent
    const activity = { ...this.#activity(call, false), named: namedPaths(call) }
    const earlier = [...this.#lingering].filter(([other]) => other.call.agent === call.agent)
    await this.#begin(activity)
    let opening: number | undefined
    const end = async (): Promise<void> => {
      this.#lingering.delete(activity)
      await this.#recorder.end(activity)
      if (opening !== undefined) session.append('file/snapshot', { call: call.id, closes: opening })
      opening = undefined
    }
    try {
      for (const [, endEarlier] of earlier) await endEarlier()
      opening = session.append('file/snapshot', { call: call.id }).seq
      session.flush()
      return await work()
    } finally {
      const isAboutJob = call.tool.access?.(call.args).background || waitingTools.has(call.name)
      if (isAboutJob && call.parent) {
        this.#lingering.set(activity, end)
        // A log that cannot be written fails the next call.
        setTimeout(() => end().catch(() => {}), lingerMs).unref()
        await this.#recorder.catchUp()
      } else await end()
    }
  }

  /** Puts what a file tool's write changes under the file's other names down to the call. */
  writeLinked<Result>(call: Call, file: LinkedFile, work: () => Promise<Result>): Promise<Result> {
    return this.#recorder.writeLinked(this.#activity(call, false), file, work)
  }

  /** Follows a process that outlasts its call, until it exits. */
  follow(call: Call, child: Process): void {
    if (!this.runsShell(call)) return
    const activity = this.#activity(call, true)
    this.#background.add(activity)
    this.#recorder.adopt(activity)
    const end = (): Promise<void> => this.#endBackground(activity)
    child.exited.then(end, end).catch(() => {})
  }

  /** For when the program of one agent, or of any, turns to something else. */
  async endLingering(agent?: Agent): Promise<void> {
    for (const [{ call }, end] of this.#lingering) if (!agent || call.agent === agent) await end()
  }

  /** Leaves none of the program's changes unlogged. */
  async endProgram({ agent }: Call): Promise<void> {
    await this.endLingering(agent)
    if (this.#background.size > 0) await this.#recorder.catchUp()
  }

  /** Of one agent, or of all. */
  async endAll(agent?: Agent): Promise<void> {
    await this.endLingering(agent)
    for (const job of this.#background) if (!agent || job.call.agent === agent) await this.#endBackground(job)
  }

  /** The first scan of a large workspace takes seconds. A cancelled call does not wait for it. */
  async #begin(activity: Activity): Promise<void> {
    const { signal } = activity.call
    const begun = this.#recorder.begin(activity)
    const settled = new AbortController()
    try {
      if (!signal.aborted) await Promise.race([begun, once(signal, 'abort', { signal: settled.signal })])
      signal.throwIfAborted()
    } catch (error) {
      begun.then(() => this.#recorder.end(activity)).catch(() => {})
      throw error
    } finally {
      settled.abort()
    }
  }

  async #endBackground(activity: Activity): Promise<void> {
    try {
      await this.#recorder.end(activity)
    } finally {
      this.#background.delete(activity)
    }
  }

  #activity(call: Call, background: boolean): Activity {
    const report = (problem: string): void => {
      const program = outermost(call)
      const told = this.#told.get(program) ?? new Set()
      if (told.has(problem)) return
      this.#told.set(program, told.add(problem))
      const message = `Changes by the shell are not fully recorded, so undo may not restore them: ${problem}. dsh tries again at the next command.`
      this.#warn(message)
      program.notes.push(message)
      call.agent.session.append('file/snapshot', { call: call.id, problem })
    }
    return { call, background, report }
  }
}

function namedPaths({ tool, args, agent }: Call): string[] | undefined {
  const { command } = tool.access?.(args) ?? {}
  const root = agent.ctx.get('fs')?.root
  if (command === undefined || root === undefined) return undefined
  const workdir = isObject(args) && typeof args.workdir === 'string' ? args.workdir : '.'
  return pathsNamedBy(command, resolve(root, workdir))
}
