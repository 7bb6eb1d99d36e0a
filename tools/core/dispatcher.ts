import { setMaxListeners } from 'node:events'
import { fullName } from '../../base/calls.ts'
import { didYouMean } from '../../base/nearest.ts'
import { suspension } from '../../base/suspension.ts'
import type { Agent } from '../../seams/agent.ts'
import type { CallOutcome, Decision } from '../../seams/events.ts'
import type { Call, CallRequest, Dispatcher, Tool } from '../../seams/tools.ts'
import { failure } from './hooks.ts'
import { perform } from './pipeline.ts'
import { type Lane, Scheduler } from './scheduler.ts'

type Settled = Awaited<ReturnType<Dispatcher['call']>>

const maxNotes = 20
const indexes = new WeakMap<readonly Tool[], Map<string, Tool>>()

export function toolNamed(tools: readonly Tool[], name: string): Tool | undefined {
  const index = indexes.get(tools) ?? new Map(tools.map((tool) => [fullName(tool), tool]))
  indexes.set(tools, index)
  return index.get(name)
}

function laneOf({ readOnly, overlap, logsItsWrite }: Tool, { ctx }: Agent): Lane {
  if (readOnly || overlap) return 'shared'
  // A user's hook must find each write finished before it is asked about the next.
  return logsItsWrite && !ctx.bail('tools/hooked') ? 'write' : 'alone'
}

function raise({ notes = [], images = [] }: Pick<CallOutcome, 'notes' | 'images'>, parent: Call): void {
  for (const note of notes) if (parent.notes.length < maxNotes && !parent.notes.includes(note)) parent.notes.push(note)
  parent.images.push(...images)
}

/** Logs, schedules and runs the calls of one step, program or tool, and logs their results. */
export class CallDispatcher implements Dispatcher {
  readonly tools: readonly Tool[]
  readonly #agent: Agent
  readonly #parent: Call | undefined
  readonly #scheduler: Scheduler
  #signal: AbortSignal | undefined

  constructor(agent: Agent, parent: Call | undefined, tools: readonly Tool[], concurrency: number) {
    this.tools = tools
    this.#agent = agent
    this.#parent = parent
    this.#scheduler = new Scheduler(concurrency)
  }

  async call(request: CallRequest): Promise<Settled> {
    const { name, args, signal, withdrawn, line, n, modelCallId, earlier } = request
    if (earlier?.result) return { ...earlier.result.data, id: earlier.id }
    if (signal !== this.#signal) setMaxListeners(0, signal)
    this.#signal = signal
    const agent = this.#agent
    const parent = this.#parent
    const id =
      earlier?.id ??
      agent.session.append('tool/call', { tool: name, args, parent: parent?.id, line, n, modelCallId }).seq
    const tool = toolNamed(this.tools, name)
    if (!tool) return this.#settle(id, this.#missing(request))
    const call: Call = {
      id,
      name,
      tool,
      args,
      agent,
      parent,
      tools: this.tools,
      line,
      byModel: request.byModel ?? modelCallId !== undefined,
      signal,
      withdrawn,
      earlier,
      order: undefined,
      notes: [],
      images: [],
    }
    request.logged?.(call)
    for (const { result } of earlier?.children ?? []) if (result) raise(result.data, call)
    return this.#scheduler.run(laneOf(tool, agent), async (order) => {
      call.order = order
      const outcome = this.#withRemarks(call, await perform(call))
      agent.ctx.emit('tools/result', call, outcome)
      return this.#settle(id, outcome, outcome.status === 'denied' ? call.decision : undefined)
    })
  }

  #missing({ name, earlier }: CallRequest): CallOutcome {
    // A resumed program knows only the tools that it started with, so this one was there before.
    if ((this.#parent?.earlier ?? earlier)?.program?.start) {
      throw suspension(
        `The program needs the tool ${name}, which is gone. Bring back its file, its MCP server or the workspace's trust.`,
      )
    }
    if (earlier?.start?.data.effects) {
      return failure(
        'unknown',
        'outcome-unknown',
        `${name} had started when dsh was interrupted, and is gone: outcome unknown.`,
      )
    }
    return failure('error', 'unknown-tool', `There is no tool ${name}.${didYouMean(name, this.tools.map(fullName))}`)
  }

  /** Adds the call's notes and images to its outcome, and passes them up so that they reach the model. */
  #withRemarks({ notes, images, parent }: Call, outcome: CallOutcome): CallOutcome {
    if (notes.length === 0 && images.length === 0) return outcome
    if (parent) raise({ notes, images }, parent)
    return { ...outcome, ...(notes.length > 0 && { notes }), ...(images.length > 0 && { images }) }
  }

  #settle(id: number, outcome: CallOutcome, decision?: Decision): Settled {
    const json = outcome.value === undefined ? undefined : JSON.stringify(outcome.value)
    this.#agent.session.append('tool/result', { call: id, ...outcome, decision }, json)
    // A finished effect that the log did not show as finished would be reported as unknown after a crash.
    if (this.#scheduler.lane !== 'shared') this.#agent.session.flush()
    return { ...outcome, id, json }
  }
}
