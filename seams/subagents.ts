import type { Context, Disposer } from '../kernel/index.ts'
import type { Agent } from './agent.ts'
import type { Json, JsonSchema } from './json.ts'
import type { Call } from './tools.ts'

/** The arguments of `tools.subagent`. */
export interface Delegation {
  prompt: string
  output_schema?: Exclude<JsonSchema, boolean>
  tools?: string[]
  max_depth?: number
  continuable?: boolean
  /** Set by a named subagent's provider, never by a program. */
  role?: { name: string; instructions: string; model?: string }
}

export interface Delivery {
  id: string
  text: string
  output?: Json
  interrupted?: true
}

export interface SubagentProvider {
  /** One line for the model. */
  description: string
  /** A request that sets any other option is refused before anything starts. */
  supports: Exclude<keyof Delegation, 'prompt'>[]
  /** Set if it acts outside dsh's policy: why the user is asked first. Such a call is never resumed after a crash. */
  ask?: string
  /** The caller validates `output` against the schema. */
  run(request: Delegation, call: Call): Promise<Delivery>
  /** Gives a continuable child its next message. `interrupt` ends the child's turn without failing the call. */
  send?(id: string, message: string, call: Call, interrupt: AbortSignal): Promise<Delivery>
}

export interface Subagents {
  register(ctx: Context, name: string, provider: SubagentProvider): Disposer
  get?(name: string): SubagentProvider | undefined
}

declare module '../kernel/types.ts' {
  interface Services {
    subagents: Subagents
  }
  interface Events {
    /** Before the agent's first step, and before anything in its log is resumed. */
    'agent/created'(agent: Agent): void
  }
}

declare module './events.ts' {
  interface SessionEvents {
    /** In a parent's log: the files that a subagent changed. The changes themselves are in the subagent's. */
    'subagent/changed': { paths: string[] }
    /** In a child's log: the terms on which it works. `max_depth` counts the child itself. */
    'subagent/start': Omit<Delegation, 'prompt'>
    /** The structured result of a child, or of a turn under `--schema`. */
    'subagent/output': { output: Json }
    /** In a parent's log: this child takes later messages. */
    'subagent/kept': { id: string; provider: string }
  }
}
