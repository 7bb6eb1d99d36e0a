import type { Context, Disposer, Waterfall } from '../kernel/index.ts'
import { DshError } from '../kernel/index.ts'
import type { Agent } from './agent.ts'
import type { SessionEvent } from './events.ts'
import type { Json, JsonSchema } from './json.ts'

export interface Image {
  mediaType: string
  base64: string
}

export interface ToolOffer {
  name: string
  description: string
  parameters: JsonSchema
}

export interface RequestSettings {
  /** `provider/name`. */
  model: string
  tools: ToolOffer[]
  /** Whether images are sent. If not, a note stands for each. */
  vision: boolean
  maxTokens?: number
  effort?: string
  temperature?: number
}

export interface ModelCall {
  id: string
  name: string
  /** JSON text, as the model wrote it. */
  args: string
}

export interface Usage {
  /** All input, cached or not. */
  inputTokens: number
  /** All output, reasoning included. */
  outputTokens: number
  cacheReadTokens: number
  cacheWriteTokens: number
  /** In the currency of the configured prices. */
  cost?: number
}

export interface Reply {
  text: string
  reasoning: string
  calls: ModelCall[]
  finish: 'stop' | 'calls' | 'length' | 'refusal'
  usage?: Usage
  /** Signatures and the like. They go back exactly, and only to the model that sent them. */
  opaque?: Json
}

export interface AssistantMessage extends Pick<Reply, 'text' | 'reasoning' | 'calls' | 'opaque'> {
  role: 'assistant'
  /** What stands before it has been rewritten since, so a signature over that is void. */
  stale?: boolean
}

export type Message =
  | { role: 'user'; text: string; images?: Image[] }
  | AssistantMessage
  | { role: 'tool'; callId: string; text: string; isError: boolean; images?: Image[] }

export interface ModelRequest extends RequestSettings {
  system: string
  messages: Message[]
}

/** A piece of a reply as it streams. `index` tells the calls of one reply apart. */
export interface Chunk {
  kind: 'text' | 'reasoning' | 'args'
  text: string
  index?: number
}

export interface ModelStream {
  /** The session that asks, for a provider that routes requests to its caches by a key. */
  sessionId?: string
  signal: AbortSignal
  onChunk(chunk: Chunk): void
}

export interface ModelAdapter {
  /** The variable that holds its key, if it takes one. */
  keyVariable?(): string
  /** Throws a DshError if the provider cannot be used as it is set up, as when its key is missing. */
  assertReady(): void
  /** Resolves only with a whole reply. `name` is the model without its provider. Throws a ModelError. */
  stream(name: string, request: ModelRequest, stream: ModelStream): Promise<Reply>
  list?(signal: AbortSignal): Promise<{ name: string; contextTokens?: number }[]>
  /** What is known of a model without configuration. */
  describe?(name: string, signal: AbortSignal): Promise<Partial<ModelFacts>>
}

export interface ModelFacts {
  contextTokens: number
  vision: boolean
  /** For a million tokens. */
  prices?: { input: number; output: number; cacheRead?: number; cacheWrite?: number }
}

export class ModelError extends DshError {
  readonly retryAfterMs: number | undefined

  constructor(kind: 'transient' | 'overflow' | 'auth' | 'quota' | 'refused', message: string, retryAfterMs?: number) {
    super(`model-${kind}`, message)
    this.retryAfterMs = retryAfterMs
  }
}

export interface Aside {
  purpose: string
  system: string
  text: string
  /** By default, the agent's. */
  model?: string
  /** The tool call that asks. */
  askedBy?: number
  /** An answer that is cut off or refused is then an error. */
  whole?: boolean
}

export interface Llm {
  /** The variable that holds a provider's key, whether or not it is set. */
  keyVariable?(provider: string): string | undefined
  /** The configured model. */
  readonly model: string
  /** Every model that the configuration names. */
  readonly configured?: string[]
  readonly providers: string[]
  /** The address that `--base-url` gave, if it is for this provider. */
  baseUrl(provider: string): string | undefined
  register(ctx: Context, provider: string, adapter: ModelAdapter): Disposer
  /** The adapter for `provider/name` or `provider`. Throws if there is none, or it is not ready. */
  adapter(model: string): ModelAdapter
  facts(model: string, signal: AbortSignal): Promise<ModelFacts>
  /** The configured settings for a model. */
  settings(model: string, signal: AbortSignal): Promise<Omit<RequestSettings, 'tools'>>
  /** The request that these events stand for. */
  derive(events: readonly SessionEvent[]): ModelRequest
  /** Sends what the agent's log holds, and nothing else. It logs chunks, but not the reply. */
  ask(agent: Agent, signal: AbortSignal): Promise<Reply>
  /** Logs and sends one question outside the conversation, without tools, and logs what it cost. */
  aside(agent: Agent, question: Aside, signal: AbortSignal): Promise<string>
}

declare module '../kernel/types.ts' {
  interface Services {
    llm: Llm
  }
  interface Events {
    /** Wraps the request. A listener may not change it: what a model sees must be in the log. */
    'llm/stream': Waterfall<{ agent: Agent; request: ModelRequest } & ModelStream, Promise<Reply>>
  }
}
