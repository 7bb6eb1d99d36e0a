import type { Context, Disposer } from '../kernel/index.ts'
import type { Json, JsonSchema } from './json.ts'
import type { Call } from './tools.ts'

/** The arguments of `tools.subagent`. */
export interface Delegation {
  prompt: string
  output_schema?: Exclude<JsonSchema, boolean>
  tools?: string[]
  max_depth?: number
  continuable?: boolean
}

export interface SubagentProvider {
  /** One line for the model. */
  description: string
  /** A request that sets any other option is refused before anything starts. */
  supports: Exclude<keyof Delegation, 'prompt'>[]
  /** Set if it acts outside dsh's policy: why the user is asked first. Such a call is never resumed after a crash. */
  ask?: string
  /** The caller validates `output` against the schema. */
  run(request: Delegation, call: Call): Promise<{ id: string; text: string; output?: Json }>
}

export interface Subagents {
  register(ctx: Context, name: string, provider: SubagentProvider): Disposer
}

declare module '../kernel/types.ts' {
  interface Services {
    subagents: Subagents
  }
}
