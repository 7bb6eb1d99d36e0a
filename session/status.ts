import type { Mode, PendingMessage } from '../seams/agent.ts'
import type { RunningProcess } from './processes.ts'
import type { OpenQuestion } from './questions.ts'
import type { Unfinished } from './unfinished.ts'
import type { Wait } from './waits.ts'

/** What an interface shows of a session beside its events. */
export interface SessionStatus {
  preset: string
  model: string
  /** The mode in force. */
  mode: Mode
  /** Whether plan mode is on, which is why the mode is read-only. */
  planning: boolean
  busy: boolean
  /** What a busy session is waiting for. */
  wait?: Wait
  running: RunningProcess[]
  /** What `resume` would go on with. Nothing while the session is busy. */
  unfinished?: Unfinished
  /** Why no message can be sent, such as a missing key. */
  problem?: string
  /** Set if the problem is not the model's: the session can only be read here. */
  readOnly?: boolean
  /** The size of the model's window, once it is known. */
  contextTokens?: number
  /** Whether the model can see images, once that is known. */
  vision?: boolean
  /** If the user forked this session from another, the last event that was copied. */
  forkPoint?: number
  questions: OpenQuestion[]
  pending: readonly PendingMessage[]
}
