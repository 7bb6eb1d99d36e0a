import type { Context, Disposer } from '../kernel/index.ts'
import type { Agent } from './agent.ts'

/** What the interface does after a command. */
export interface CommandResult {
  /** Shown to the user, and not to the model. */
  text?: string
  /** Sent to the model as the user's message. Only a command with `isPrompt` gives one. */
  message?: string
  /** The model that answers `message`, as `provider/name`, in place of the session's. */
  model?: string
  /** A session to go to. */
  open?: string
  /** `new` starts a new session, and `exit` leaves the interface. */
  action?: 'new' | 'exit'
  /** Things to pick from, in place of showing `text`. Picking one submits its `command`. */
  choices?: { label: string; detail?: string; command: string }[]
  /** Set if `text` is a unified diff. */
  isDiff?: boolean
}

/** What a user types as `/name arguments`, at the terminal or in the web UI. */
export interface SlashCommand {
  name: string
  description: string
  /** It cannot run during a turn. */
  idle?: boolean
  /** It gives way to another command of the same name. */
  fallback?: boolean
  /** It stands for a message to the model, so it works wherever a message does, in a one-shot task too. */
  isPrompt?: boolean
  run(args: string, context: { agent: Agent; signal: AbortSignal }): CommandResult | Promise<CommandResult>
}

export interface Commands {
  register(ctx: Context, command: SlashCommand): Disposer
  /** Sorted by name. */
  list(): SlashCommand[]
}

declare module '../kernel/types.ts' {
  interface Services {
    commands: Commands
  }
  interface Events {
    /** Awaited before commands are looked up, so that those which come from files are up to date. */
    'commands/refresh'(agent: Agent): void | Promise<void>
  }
}
