import type { Context, Disposer, Waterfall } from '../kernel/index.ts'
import type { Input, SessionEvent, TurnEnd } from './events.ts'
import type { Json } from './json.ts'
import type { RequestSettings } from './llm.ts'
import type { Session } from './session.ts'
import type { Call } from './tools.ts'

export const modes = ['read-only', 'workspace-write', 'full-access'] as const
export type Mode = (typeof modes)[number]

export interface TurnResult extends TurnEnd {
  /** The model's last answer in the turn. */
  text: string
}

export interface TurnOptions {
  /** Cancels this turn alone, whether it is under way or still waits. */
  signal?: AbortSignal
  /** Told of each event that is logged while this turn runs. */
  onEvent?(event: SessionEvent): void
}

/** A message that was accepted, and that the model has not been given yet. */
export interface PendingMessage {
  readonly kind: 'steer' | 'queue'
  readonly input: Input
}

export interface Agent {
  /** What is registered through this context is seen by this agent alone, and ends with it. */
  readonly ctx: Context
  readonly session: Session
  /** For a subagent, the call that it works for. */
  parent?: Call
  model: string
  /** Reading gives the mode in force: the narrowest of `ownMode`, each limit, and the parent's. Setting changes `ownMode`. */
  mode: Mode
  readonly ownMode: Mode
  /** Keeps the mode from being wider than this, until the returned function is called. */
  limitMode(limit: Mode): () => void
  /** If set, the only tools that the agent has, by name or namespace. */
  readonly only?: readonly string[]
  readonly busy: boolean
  /** Input for a turn of its own, after any that is under way. */
  followup(input: Input | string, options?: TurnOptions): Promise<TurnResult>
  /** Input for the next step. It starts a turn if none is under way. */
  steer(input: Input | string): void
  /** Input for the next step, whenever that is. */
  inject(input: Input | string): void
  /** Takes the input that waits for the next step. For the loop. */
  claim(): Input[]
  /** Oldest first. It includes what was waiting when the session was last closed or cut off. */
  readonly pending: readonly PendingMessage[]
  /** Takes the pending messages back. */
  withdraw(): Input[]
  /** Whether steering input is waiting. */
  readonly steered: boolean
  /** Whether any input waits for the next step, steering or injected. */
  readonly hasInput: boolean
  /** Goes on with a turn that was cut off or stopped short. */
  resume(options?: TurnOptions): Promise<TurnResult>
  /** Ends the turn under way, and drops the turns that wait. */
  cancel(): void
  idle(): Promise<void>
  /** Cancels, waits, and closes the session. */
  dispose(): Promise<void>
}

export interface Agents {
  create(session: Session, options?: Partial<Pick<Agent, 'parent' | 'model' | 'mode' | 'only'>>): Promise<Agent>
}

export interface AgentLoop {
  /** Runs one turn and logs its start and end. If the log ends inside a turn, it finishes that one. */
  turn(agent: Agent, signal: AbortSignal): Promise<TurnResult>
}

export interface PromptPart {
  text: string
  /** What the text tells, if `update` needs more than whether it changed. */
  state?: Json
  /** The announcement for a model that was last told `state`. By default, the new text. */
  update?(state: Json | undefined): string | Promise<string>
}

export interface PromptSection {
  name: string
  /** Lower comes first. What changes least goes first, so that caches hit across sessions. */
  order: number
  read(agent: Agent): PromptPart | undefined | Promise<PromptPart | undefined>
}

export interface Prompt {
  section(ctx: Context, section: PromptSection): Disposer
  assemble(agent: Agent): Promise<string>
  /** Logs the system prompt if there is none since the last compaction; else logs a notice of what has changed. */
  tell(agent: Agent): Promise<void>
}

export interface Step {
  agent: Agent
  /** From 1 in each turn. */
  step: number
  input: Input[]
  signal: AbortSignal
}

declare module '../kernel/types.ts' {
  interface Services {
    agents: Agents
    agentLoop: AgentLoop
    prompt: Prompt
    /** Summarises an idle agent's conversation. False if there is too little of it. */
    compaction: { compact(agent: Agent, signal: AbortSignal): Promise<boolean> }
  }
  interface Events {
    /** Gives the input of the step, perhaps rewritten, or ends the turn instead. */
    'agent/pre-step': Waterfall<Step, Promise<{ input: Input[] } | { stop: TurnEnd }>>
    'agent/request': Waterfall<{ agent: Agent; settings: RequestSettings }, Promise<RequestSettings>>
    /** Asked before a request outside a step. Return what the turn has spent, if it may spend no more. */
    'agent/over-budget'(agent: Agent, model: string, signal: AbortSignal): Promise<string | undefined>
    /** Return true after mending the cause, to have the request made again. */
    'agent/request-failed'(agent: Agent, error: unknown, signal: AbortSignal): Promise<true | undefined>
    /** Return text that must survive compaction. It is added to the summary. */
    'agent/summarising'(agent: Agent): string | undefined
    /** Return input to get another step. */
    'agent/turn-stopping'(agent: Agent): Input | undefined | Promise<Input | undefined>
    /** Awaited before the agent's session closes. */
    'agent/closing'(agent: Agent): void | Promise<void>
  }
}
