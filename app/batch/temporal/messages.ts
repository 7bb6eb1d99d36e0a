// Everything that passes through Temporal, and so stays in its history. None of it is a key or comes from a workspace's
// files: results and diffs are collected apart, and encrypted (sealed.ts).
import type { Settings } from '../../../presets/configure.ts'
import type { Limits, Spending } from '../budget.ts'
import type { Result } from '../results.ts'
import type { Assignment, Workspace } from '../task.ts'

/** The flags of `dsh batch` that hold for its tasks on any worker. */
export type TaskSettings = Pick<
  Settings,
  'preset' | 'model' | 'mode' | 'engine' | 'timeout' | 'maxSteps' | 'maxTokens' | 'maxCost'
>

export interface BatchInput {
  pageCount: number
  jobs: number
  settings: TaskSettings
  /** What is left of the batch's budget. */
  left: Limits
}

/** A task in a page. Its program, prompt and check are places in the page's `texts`, since most tasks share them. */
export interface PackedTask {
  key: string
  name: string
  workspace: Workspace
  program?: number
  prompt?: number
  check?: number
  claim?: string
  /** What it spent in earlier runs of the batch. */
  spent?: Spending
}

/** As many tasks as one workflow's history has room for. */
export interface Page {
  texts: string[]
  tasks: PackedTask[]
}

export interface Job extends Assignment {
  settings: TaskSettings
  /** What the task may spend in all. */
  limits: Limits
}

export interface Summary extends Pick<Result, 'status' | 'tokens' | 'cost' | 'claim'> {
  key: string
  /** The id of the home that has the whole result. Absent if no worker gave one. */
  home?: string
  /** The worker is stopping, and another is to go on with the task. */
  handedBack?: boolean
}

export interface PieceRequest {
  key: string
  index: number
  /** The client's, as a JSON Web Key. */
  publicKey: object
}

export interface Piece {
  sealed: string
  isLast: boolean
}

export interface Activities {
  runTask(job: Job): Promise<Summary>
  readPiece(request: PieceRequest): Promise<Piece>
}

export const pageWorkflowId = (batch: string, index: number): string => `${batch}/${index}`

/** Besides the common queue, each worker polls that of its home, for the results that are kept there. */
export const homeQueue = (queue: string, home: string): string => `${queue}/${home}`
