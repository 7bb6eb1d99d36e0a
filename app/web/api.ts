// What the page and the server say to each other. Every route needs the token, as `Authorization: Bearer` or `?token=`.
// A failure is a 4xx or 5xx with `{ error: string, code?: string }`.

import type { Mode } from '../../seams/agent.ts'
import type { CommandResult } from '../../seams/commands.ts'
import type { Answer, SessionEvent } from '../../seams/events.ts'
import type { Json } from '../../seams/json.ts'
import type { ModelRequest } from '../../seams/llm.ts'
import type { RowState } from '../../seams/modules.ts'
import type { Replay } from '../../seams/tools.ts'
import type { ProviderState } from '../../session/model-setup.ts'
import type { RunningProcess } from '../../session/processes.ts'
import type { UndoPreview } from '../../session/undo.ts'
import type { Scope } from '../../session/views/scope.ts'
import type { SessionSummary } from '../../session/views/summary.ts'
import type { Wait } from '../../session/waits.ts'
import type { Report, ReportChange } from '../render/audit-report.ts'

export interface Choices {
  preset: string
  model: string
  mode: Mode
}

export interface Workspace {
  cwd: string
  /** For a new session. */
  defaults: Choices
  presets: string[]
  providers: string[]
  /** Why the default model cannot be asked, such as a missing key. */
  problem?: string
  commands: { name: string; description: string }[]
  /** The declarations of all tools. */
  sdk: string
  rows: RowState[]
  /** The latest, oldest first. */
  warnings: string[]
}

/** What the agent of one session has to work with at present. */
export interface Setup {
  preset: string
  sdk: string
  /** With the rows that the configuration asks for, and that could not start. */
  rows: RowState[]
  problems: string[]
}

/** What a session did that its own events do not tell. */
export interface Effects {
  changes: ReportChange[]
  /** Why some changes are not among `changes`. */
  gaps: string[]
  /** By the id of the call that started each. */
  subagents: Record<number, Report>
  parent?: Report['parent']
}

export type Prompt = { id: number } & (
  | {
      kind: 'approval'
      tool: string
      args: Json
      reason: string
      line?: number
      source?: string
      diff?: string
      lasting: ('program' | 'always')[]
      scopes?: { scope: 'prefix' | 'host'; covers: string }[]
    }
  | { kind: 'question'; text: string; options?: string[] }
)

/** What is not in the log. */
export interface Status extends Choices {
  busy: boolean
  /** The last turn was cut off or stopped short, and `resume` goes on with it. */
  unfinished: boolean
  /** It was a crash that cut it off, so `discard` or a new message closes it. */
  cutOff: boolean
  /** Why no message can be sent: no key, another dsh has the session, it is a subagent's. */
  problem?: string
  contextTokens?: number
  /** Set if the problem is not the model's: the session can only be read here. */
  readOnly?: boolean
  planning: boolean
  /** If the user forked this session from another, the last event that was copied. */
  forkPoint?: number
  wait?: Wait
  running: RunningProcess[]
  waiting: Prompt[]
  pending: { text: string; kind: 'steer' | 'queue' }[]
}

/**
 * `GET /api/stream?session=ID&after=SEQ` is a stream of server-sent events, each with one of these as its data.
 * It opens with the workspace and, for a session, its events after SEQ and its status. Then it sends what changes.
 * With `since=REVISION` (0 at first) it sends what has changed since then and ends, for a tab that has to poll.
 * A value over 1 MB in an event is replaced by a note.
 */
export type Update =
  | { workspace: Workspace }
  | { events: SessionEvent[] }
  | { status: Status }
  /** The list of sessions may have changed. */
  | { sessions: true }
  /** The sessions in which an approval or a question waits. */
  | { waiting: string[] }
  /** Ends the answer to a request with `since`. */
  | { revision: number }

export interface EncodedFile {
  name: string
  base64: string
}

export interface Submitted extends CommandResult {
  /** Set if files were attached to a command that is not a message, and so did not take them. */
  attachmentsUnsent?: boolean
}

/** The messages that the model never got: whole, and as the text and files that they were made of. */
export interface Unsent {
  unsent: string[]
  drafts: { text: string; attachments: EncodedFile[] }[]
}

/** By method and path: the JSON body, and the answer. */
export interface Routes {
  /** Takes `?search=`, and `?limit=`, which is 100 by default. */
  'GET /api/sessions': [undefined, SessionSummary[]]
  'POST /api/sessions': [Partial<Choices>, { id: string }]
  /** A message, or a command such as `/undo`, `/undo --force`, `/fork 2`, `/compact`, `/model NAME` or `/mode NAME`. */
  'POST /api/sessions/:id/messages': [
    {
      text: string
      queue?: boolean
      attachments?: EncodedFile[]
      /** A request with the same key as one that succeeded, or is under way, gets its answer and does nothing. */
      key?: string
    },
    Submitted,
  ]
  /** Gives back the messages that the model never got. */
  'POST /api/sessions/:id/cancel': [undefined, Unsent]
  'POST /api/sessions/:id/resume': [undefined, null]
  /** Closes what was cut off, without running more of it. Gives back the messages that were waiting. */
  'POST /api/sessions/:id/discard': [undefined, Unsent]
  /** What an undo would do, with `?force=true` a forced one. Null if there is nothing to undo. */
  'GET /api/sessions/:id/undo': [undefined, UndoPreview | null]
  /** `from` and `conflicts` are those of the preview. No other turn is undone, and no other conflict is overwritten. */
  'POST /api/sessions/:id/undo': [{ from: number; force?: boolean; conflicts?: string[] }, { text: string }]
  'POST /api/sessions/:id/stop': [{ process: string }, null]
  'GET /api/providers': [undefined, ProviderState[]]
  /** No route gives a key back. */
  'POST /api/providers/:id/key': [{ key: string }, { text: string }]
  'GET /api/providers/:id/models': [undefined, string[]]
  /** Whether `?model=` can see images, if that is known. */
  'GET /api/vision': [undefined, { vision?: boolean }]
  'POST /api/sessions/:id/answers': [{ id: number; answer: Answer | string }, null]
  'POST /api/sessions/:id/replay': [undefined, ({ id: number } & Replay)[]]
  /** What the session has changed in all, subagents included. */
  'GET /api/sessions/:id/changes': [undefined, ReportChange[]]
  'GET /api/sessions/:id/effects': [undefined, Effects]
  /** What a subagent did for the call with this id. */
  'GET /api/sessions/:id/subagents/:call': [undefined, Report | null]
  /** For a subagent, the call that started it. */
  'GET /api/sessions/:id/parent': [undefined, { session: string; call: number } | null]
  /** Takes `?session=`. Without it, the answer is for a new session, of `?preset=` if that is given. */
  'GET /api/setup': [undefined, Setup]
  /** `:call` is the call's id, not its step. */
  'GET /api/sessions/:id/variables/:call': [undefined, Scope]
  /** `:seq` is that of a `step/start` or of any event in its step, or that of a `request/aside`. */
  'GET /api/sessions/:id/requests/:seq': [undefined, ModelRequest]
}
