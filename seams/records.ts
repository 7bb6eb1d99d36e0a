import type { ClockReadings } from './code-runtime.ts'
import type { FileChange, SessionEvent, SessionEvents } from './events.ts'
import type { Json } from './json.ts'

type Timed<Type extends keyof SessionEvents> = SessionEvent<Type>

/** All that a program observed and produced. */
export interface ProgramRecord {
  start?: SessionEvents['program/start']
  wakes: number[][]
  clock: ClockReadings
  logs: string[]
  /** By the index of a line in `logs`: the values that were printed, where the line has them with escapes. */
  logValues: Map<number, Json[]>
  /** What it found in the store, by key. */
  stored: Map<string, Json | undefined>
  storeWrites: SessionEvents['store/set'][]
  end?: SessionEvents['program/end']
}

/** One call, gathered from its events. */
export interface CallRecord {
  id: number
  time: number
  call: SessionEvents['tool/call']
  asked?: Timed<'approval/asked'>
  answered?: Timed<'approval/answered'>
  start?: Timed<'tool/start'>
  result?: Timed<'tool/result'>
  /** What the model was shown, if the model made the call. */
  shown?: SessionEvents['tool/message']
  /** The exit code of an earlier command of its last pipeline, if one failed. */
  pipelineFailure?: SessionEvents['shell/pipeline']['failure']
  children: CallRecord[]
  changes: FileChange[]
  program?: ProgramRecord
  /** Why its program was let through without the check, if it was. */
  unchecked?: string
  /** The id of the call's own session. */
  session?: string
  sessionFrom?: number
}
