import type { Mode } from './agent.ts'
import type { CallError, ClockReadings, Engine, Finish, ProgramError, ToolName } from './code-runtime.ts'
import type { Json, JsonObject } from './json.ts'
import type { Chunk, Image, Reply, RequestSettings, Usage } from './llm.ts'
import type { Reverted } from './undo.ts'
import type { Snapshot as VariableSnapshot } from './variables.ts'

export interface Decision {
  kind: 'allow' | 'ask' | 'deny'
  /** What decided: a mode, a rule, a plugin, the user. */
  by?: string
  reason?: string
}

export type Answer =
  { kind: 'once' | 'program' | 'always'; scope?: 'prefix' | 'host' } | { kind: 'no'; reason?: string }

export interface BinaryContent {
  uri?: string
  mimeType?: string
  base64: string
}

/** `unknown` means that the call started, and whether it had its effect was never seen. */
export type CallStatus = 'ok' | 'error' | 'denied' | 'unknown'

export interface CallOutcome {
  status: CallStatus
  value?: Json
  error?: CallError
  /** Remarks and pictures for the model, from this call and those under it. Programs do not see them. */
  notes?: string[]
  images?: Image[]
}

/** One of `text`, `base64`, `blob`, `link` and `unkept` is set. `keepState` in base/file-state.ts makes one. */
export interface FileState {
  text?: string
  base64?: string
  /** The SHA-256 of the content, which is among the blobs of the session that logged this state. */
  blob?: string
  link?: string
  /** Something was there, but its content is not kept, for this reason. Undo cannot write it, and never removes it. */
  unkept?: 'ignored' | 'too-large' | 'unreadable'
  /** With `unkept`: it is a whole folder. */
  folder?: boolean
  /** In bytes. It comes with `blob`, and with `unkept` where it is known. */
  size?: number
  mode?: number
}

export interface FileChange {
  call: number
  /** The real path, relative to the workspace if it is inside. base/path-bytes.ts has the form of one that is not UTF-8. */
  path: string
  /** Null only if it is known that nothing was there, for undo then removes the file. Otherwise use `unkept`. */
  before: FileState | null
  after: FileState | null
  /** Folders that had to be created, outermost first. */
  folders?: string[]
  /** The change was made by this shell call or by one of those just before it. */
  shared?: boolean
  /** Why this may not be the agent's work, such as "only a background job was running". Undo then needs `--force`. */
  uncertain?: string
}

export interface Snapshot {
  /** A git tree in the snapshot store. */
  tree: string
  time: number
  /** Files and folders that are not in the tree because they are ignored or too large. */
  left: string[]
  /** The permissions that git cannot hold. */
  modes: Record<string, number>
}

export interface Input {
  text: string
  images?: Image[]
  /** `user` unless set. `notice` is the runtime itself. */
  source?: string
  /** It tells the model where it is. The user knows that, so transcripts leave it out. */
  briefing?: boolean
  /** The model for the rest of this turn, in place of the session's. */
  model?: string
}

/** An answer that a program gave with `finish`, and that was not held back. */
export type ProgramAnswer = {
  text: string
  /** The commands that failed, and whose failure the program declared to be expected. The user is shown them. */
  expected?: string[]
}

export interface TurnEnd {
  reason: 'done' | 'cancelled' | 'rejected' | 'budget' | 'error'
  message?: string
  code?: string
  /** What was rejected. No model sees it. */
  input?: Input[]
}

/** Every logged event by type. `call` is always the `seq` of a `tool/call`. Extend it by declaration merging. */
export interface SessionEvents {
  'turn/start': { turn: number }
  'turn/end': TurnEnd & { turn: number }
  'step/start': { step: number }
  'step/end': { step: number }
  /** `told` is what each section of the prompt had to say, so that a later change can be announced. */
  'request/system': { text: string; told: JsonObject }
  'request/settings': RequestSettings & {
    /** The session's own model, if a message has asked for another for this turn. */
    sessionModel?: string
  }
  /** A request outside the conversation, whole. Its answer goes into the event that it was made for. */
  'request/aside': { purpose: string; model: string; system: string; text: string; askedBy?: number }
  'request/retry': { attempt: number; delayMs: number; message: string }
  'user/message': Input & { told?: JsonObject }
  'assistant/chunk': Chunk
  'assistant/message': Reply & { model: string }
  /** What the model is shown of a call that it made. `id` is the call's, if it got as far as having one. */
  'tool/message': {
    modelCallId: string
    id?: number
    text: string
    isError: boolean
    images?: Image[]
    answer?: ProgramAnswer
  }
  /** From here on, tool messages before `before` are cut to `length` characters. */
  'context/shorten': { before: number; length: number }
  /** From here on, `text` stands for all messages before `before`. */
  'context/summary': { before: number; text: string }
  /**
   * From here on, the messages with these `seq`s are left out, wholly or only their images, because a provider refused
   * them. It replaces the event of this type before it. `notice` is for the user.
   */
  'context/omit': { messages: number[]; images: number[]; notice: string }
  /** Tokens spent for this session outside its own steps. */
  'usage/extra': { source: string; usage: Usage }

  /** The session goes on in this mode. `chosen` means that the user picked it in the terminal or on the page. */
  'session/mode': { mode: Mode; chosen?: boolean }
  /** The user picked this model. */
  'session/model': { model: string }
  /** A message was accepted during a turn, and waits for the next step (`steer`) or the next turn (`queue`). */
  'inbox/added': Input & { kind: 'steer' | 'queue' }
  /** `ids` are the `seq`s of `inbox/added` events. These messages were given to a step. */
  'inbox/taken': { ids: number[] }
  /** The user took these messages back. */
  'inbox/withdrawn': { ids: number[] }
  /** Plan mode was turned on or off. */
  'plan/mode': { on: boolean }
  /** The user let `web_fetch` reach this host, which holds for the session and its subagents. */
  'web/host': { host: string }

  'tool/call': { tool: string; args: Json; parent?: number; line?: number; n?: number; modelCallId?: string }
  'approval/asked': { call: number; reason: string }
  'approval/answered': { call: number; answer: Answer }
  /** `args` is there if a hook rewrote them. `effects` is absent for a read-only call. */
  'tool/start': { call: number; decision: Decision; args?: Json; effects?: 'files' | 'shell' | 'inner' | 'other' }
  'tool/result': CallOutcome & { call: number; decision?: Decision }
  /** Text that the tool gave beside its value, if it was too long for a note. */
  'tool/text': { call: number; text: string }
  /** Binary data that the tool gave beside its value, other than pictures. */
  'tool/binary': { call: number; items: BinaryContent[] }
  /** The call has a log of its own, in which its events come after `from`. */
  'tool/session': { call: number; session: string; from: number }

  /** `code` and `args` are there for a saved program. Otherwise the code is the call's argument. */
  'program/start': {
    call: number
    seed: number
    timeZone: string
    engine: Engine
    tools: readonly ToolName[]
    code?: string
    args?: Json
    /** The top-level variables that it declares. */
    declares?: string[]
    /** The variables of earlier programs that it takes over. `carried` has their values. */
    takes?: string[]
    carried?: VariableSnapshot[]
  }
  /** The program was let through without the check. */
  'program/unchecked': { call: number; reason: string }
  'program/wake': { call: number; settled: number[] }
  'program/clock': { call: number; readings: ClockReadings }
  'program/output': { call: number; text: string; values?: Json[] }
  /** `unset` are those of `declares` that were not seen to get a value that can be carried. */
  'program/end': { call: number; unset?: string[]; value?: Json; error?: ProgramError; finish?: Finish }
  'store/set': { call: number; key: string; value?: Json }
  /** A program's first reading of a key. `from` is the `store/set` that it saw. */
  'store/get': { call: number; key: string; from?: number }

  /** The command of `call` reached for this host through the sandbox's proxy. */
  'shell/host': { call: number; host: string; port: number; decision: Decision }
  /** A command exited with 0, but an earlier command of its last pipeline did not, or that could not be seen. */
  'shell/pipeline': { call: number; failure: number | 'unknown' }
  /** `startedBy` is the call of `job_start`. `output` is the end of the output of a job that failed. */
  'job/end': {
    id: string
    startedBy: number
    line?: number
    command: string
    workdir?: string
    exitCode: number | null
    pipeline?: number | 'unknown'
    output?: { stdout: string; stderr: string }
  }

  'file/read': { call: number; path: string; hash: string }
  'file/change': FileChange
  /** With `before`, a run of shell calls begins. With `closes`, its changes have been logged. */
  'file/snapshot': { call: number; before?: Snapshot; closes?: number; problem?: string }
  /** `from` and `to` are the first and last event of the turn or program. */
  undo: Reverted & { from: number; to: number }
}

export type EventType = keyof SessionEvents

export type SessionEvent<Type extends EventType = EventType> = {
  [Each in Type]: { seq: number; time: number; type: Each; data: SessionEvents[Each] }
}[Type]
