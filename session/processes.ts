import { StringDecoder } from 'node:string_decoder'
import { rootOf } from '../base/calls.ts'
import { lastOf } from '../base/events.ts'
import { isObject } from '../base/json.ts'
import { cleanCommandOutput } from '../base/report/terminal-text.ts'
import { DshError } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import type { SessionEvent } from '../seams/events.ts'
import type { Harness } from '../seams/harness.ts'
import type { Process } from '../seams/subprocess.ts'
import type { Call } from '../seams/tools.ts'

export interface RunningProcess {
  /** For a job or a terminal of the session itself, the id that the model knows it by. */
  id: string
  /** A `tool` is a call that has reported progress. Its `command` is its name, and its `tail` the reports. */
  kind: 'command' | 'job' | 'terminal' | 'tool'
  command: string
  /** The session and the id of the call that started it. The session may be a subagent's. */
  session: string
  call: number
  since: number
  /** The last lines of its output, both streams together. Keys are masked, and it is otherwise untrusted text. */
  tail: string
}

interface Entry extends Omit<RunningProcess, 'tail'> {
  /** The call of the session itself under which it was started. */
  root: number
  child?: Process
  output: string
}

const tailChars = 4000
const tailLines = 20
const redrawMs = 100
/** What a command with a pipe prints for dsh as it exits. */
const pipelineReport = /dsh-[0-9a-f]{12} [\d ]* ;/g

/** The commands, jobs, terminals and tools with progress that a session and its subagents have running. */
export class Processes {
  readonly #harness: Harness
  readonly #agent: Agent
  readonly #changed: () => void
  readonly #entries = new Map<Call, Entry>()
  #redraw: NodeJS.Timeout | undefined

  constructor(harness: Harness, agent: Agent, changed: () => void) {
    this.#harness = harness
    this.#agent = agent
    this.#changed = changed
    harness.ctx.on('shell/started', (call, child) => this.#add(call, child))
    harness.ctx.on('tools/progress', (call, text) => this.#addProgress(call, text))
    harness.ctx.on('tools/result', (call) => {
      const kind = this.#entries.get(call)?.kind
      if (kind === 'command' || kind === 'tool') this.#remove(call)
    })
  }

  list(): RunningProcess[] {
    const mask = this.#harness.ctx.get('secrets')?.mask ?? String
    return [...this.#entries.values()].map(({ root: _root, child: _child, output, ...shown }) => {
      const lines = cleanCommandOutput(mask(output).replace(pipelineReport, '')).trimEnd().split(/\r?\n/)
      return { ...shown, tail: lines.slice(-tailLines).join('\n').toWellFormed() }
    })
  }

  stop(id: string): void {
    const entry = [...this.#entries.values()].find((other) => other.id === id)
    if (!entry) throw new DshError('usage', `Nothing with the id ${id} is running.`)
    if (!entry.child) throw new DshError('usage', `${id} is a call of ${entry.command}. Cancel the turn to stop it.`)
    entry.child.kill()
  }

  /** What a cancelled turn or program started must not go on changing files. Earlier jobs are left alone. */
  stopIfCancelled({ type, data }: SessionEvent): void {
    if (type === 'turn/end' && data.reason === 'cancelled') {
      const start = lastOf(this.#agent.session.history, 'turn/start')?.seq ?? 0
      this.#stopWhere((root) => root > start)
    } else if (type === 'program/end' && data.error?.kind === 'aborted') this.#stopWhere((root) => root === data.call)
  }

  #stopWhere(matches: (root: number) => boolean): void {
    for (const { root, child } of this.#entries.values()) if (matches(root)) child?.kill()
  }

  /** Gives nothing for a call of another session. */
  #enter(call: Call, kind: Entry['kind'], command: string): Entry | undefined {
    const root = rootOf(call)
    if (root.agent !== this.#agent) return undefined
    const session = call.agent.session.header.id
    const entry: Entry = {
      id: `${kind}-${call.id}${call.agent === this.#agent ? '' : `-${session}`}`,
      kind,
      command,
      session,
      call: call.id,
      since: Date.now(),
      root: root.id,
      output: '',
    }
    this.#entries.set(call, entry)
    return entry
  }

  #addProgress(call: Call, text: string): void {
    const entry = this.#entries.get(call) ?? this.#enter(call, 'tool', call.name)
    if (!entry) return
    entry.output = `${entry.output}${text}\n`.slice(-tailChars)
    this.#changedSoon()
  }

  #add(call: Call, child: Process): void {
    const kind = call.name === 'job_start' ? 'job' : call.name === 'terminal_open' ? 'terminal' : 'command'
    const command = isObject(call.args) && typeof call.args.command === 'string' ? call.args.command : 'bash'
    const entry = this.#enter(call, kind, command)
    if (!entry) return
    entry.child = child
    for (const stream of [child.stdout, child.stderr]) {
      const decoder = new StringDecoder()
      stream.on('data', (chunk: Buffer | string) => {
        entry.output = (entry.output + decoder.write(chunk)).slice(-tailChars)
        this.#changedSoon()
      })
    }
    const remove = (): void => this.#remove(call)
    child.exited.then(remove, remove)
    this.#changed()
  }

  #remove(call: Call): void {
    if (this.#entries.delete(call)) this.#changed()
  }

  #changedSoon(): void {
    this.#redraw ??= setTimeout(() => {
      this.#redraw = undefined
      this.#changed()
    }, redrawMs).unref()
  }
}
