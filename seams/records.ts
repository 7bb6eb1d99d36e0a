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
  children: CallRecord[]
  changes: FileChange[]
  program?: ProgramRecord
  /** Why its program was let through without the check, if it was. */
  unchecked?: string
  /** The id of the call's own session. */
  session?: string
  sessionFrom?: number
}
