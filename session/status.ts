import type { Mode, PendingMessage } from '../seams/agent.ts'
import type { OpenQuestion } from './questions.ts'
import type { Unfinished } from './unfinished.ts'

/** What an interface shows of a session beside its events. */
export interface SessionStatus {
  preset: string
  model: string
  /** The mode in force. */
  mode: Mode
  busy: boolean
  /** What `resume` would go on with. Nothing while the session is busy. */
  unfinished?: Unfinished
  /** Why no message can be sent, such as a missing key. */
  problem?: string
  /** The size of the model's window, once it is known. */
  contextTokens?: number
  questions: OpenQuestion[]
  pending: readonly PendingMessage[]
}
