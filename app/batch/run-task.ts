// Does one task of a batch, or goes on with it, and keeps its result. A local batch and a worker both call this.

import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { narrowest } from '../../base/modes.ts'
import { isFolder } from '../../base/stat.ts'
import { codeOf, DshError, messageOf } from '../../kernel/index.ts'
import type { Settings } from '../../presets/configure.ts'
import type { Mode } from '../../seams/agent.ts'
import type { SessionHeader, Sessions } from '../../seams/session.ts'
import type { SessionController } from '../../session/controller.ts'
import type { Budget } from './budget.ts'
import { changesOf } from './changes.ts'
import { checkStep } from './check.ts'
import { claimTask } from './claims.ts'
import type { TaskHost } from './host.ts'
import { beganElsewhere, type Result, readResult, resultWith, saveResult } from './results.ts'
import { doWork } from './steps.ts'
import type { Assignment, Task } from './task.ts'
import { cloneInto } from './workspaces.ts'

const lockPollMs = 500

export interface TaskOptions {
  host: TaskHost
  settings: Settings
  /** Remarks on the settings, for the result. */
  warnings?: string[]
  /** No preset or configuration gives the task a wider mode than this. */
  widestMode?: Mode
  /** The folder that holds the clones. */
  clones: string
  budget: Budget
  /** Suspends the task, so that it can be resumed. */
  signal: AbortSignal
  /** Awaited before the first effect. */
  onClaimed?(claim: string): Promise<void>
}

export async function runTask(assignment: Assignment, options: TaskOptions): Promise<Result> {
  const { harness } = options.host
  const { home } = harness.environment
  const sessions = harness.service('sessions')
  const { task, key } = assignment
  const release = await holdTask(sessions, key, options.signal)
  if (!release) return resultWith({ status: 'unfinished', claim: assignment.claim })
  let { claim } = assignment
  function keep(known: Partial<Result> & Pick<Result, 'status'>, diff?: string): Result {
    const result = resultWith({ ...known, claim })
    saveResult(home, key, result, diff)
    return result
  }
  try {
    if (task.workspace.kind === 'folder' && !isFolder(task.workspace.path) && claim === undefined)
      throw new DshError('usage', `The workspace ${task.workspace.path} is not a folder.`)
    const log = findLog(sessions, assignment)
    const own = claimTask(home, assignment, log.header !== undefined)
    if (own === undefined) return keep({ ...readResult(home, key), status: 'interrupted', problem: beganElsewhere })
    await options.onClaimed?.(own)
    claim = own
    const { result, diff } = await workInSession(assignment, log, options)
    return keep(result, diff)
  } catch (error) {
    const problem = options.signal.aborted ? undefined : harness.service('secrets').mask(messageOf(error))
    return keep({ ...readResult(home, key), status: 'unfinished', problem })
  } finally {
    release()
  }
}

/** A worker that was taken for dead may still be at the task, so this waits for it. Gives nothing if `signal` aborts. */
async function holdTask(sessions: Sessions, key: string, signal: AbortSignal): Promise<(() => void) | undefined> {
  while (!signal.aborted) {
    try {
      return sessions.hold?.(`task-${key}`) ?? (() => {})
    } catch (error) {
      if (codeOf(error) !== 'session-locked') throw error
      await setTimeout(lockPollMs)
    }
  }
  return undefined
}

interface Log {
  id: string
  /** Absent if the session is still to be made. */
  header?: SessionHeader
}

/** A task whose clone has gone, or is on another machine, starts again in a new session. */
function findLog(sessions: Sessions, { task, key }: Assignment): Log {
  for (let count = 1; ; count++) {
    const id = count === 1 ? key : `${key}-${count}`
    try {
      const header = sessions.header(id)
      if (task.workspace.kind !== 'clone' || isFolder(header.cwd)) return { id, header }
    } catch (error) {
      if (codeOf(error) === 'session-unknown') return { id }
      throw error
    }
  }
}

/** The settings that say where a task works. It clones into `folder` if it must. */
export async function enterWorkspace(
  { workspace }: Task,
  folder: string,
  host: TaskHost,
  signal: AbortSignal,
): Promise<Settings> {
  if (workspace.kind === 'folder') return { cwd: workspace.path }
  if (workspace.kind === 'remote') return { remote: workspace.url }
  await cloneInto(folder, workspace, host.harness.service('subprocess'), signal)
  return { cwd: folder, trust: false }
}

async function workInSession(
  { task, key }: Assignment,
  { id, header }: Log,
  { host, settings, clones, budget, signal, widestMode, warnings: earlier }: TaskOptions,
): Promise<{ result: Result; diff: string }> {
  const folderName = `${task.name.replace(/[^\p{L}\p{N}_]+/gu, '-').slice(0, 50)}-${id}`
  const place = await enterWorkspace(task, header?.cwd ?? join(clones, folderName), host, signal)
  const warnings = new Set(earlier)
  const options = {
    ...settings,
    ...place,
    ...(header ? { stored: { prefix: id }, flagsAre: 'new-task' as const } : { newId: id }),
    plugins: [budget.pluginFor(key)],
    onWarning: (message: string) => void warnings.add(message),
  }
  return host.withSession(options, async (session) => {
    if (widestMode) session.agent.mode = narrowest(session.agent.ownMode, widestMode)
    const ending = await finishTask(session, task, signal)
    const { mask } = session.harness.service('secrets')
    const { diff, gaps, ...facts } = changesOf(session)
    const problem = ending.problem && mask(ending.problem)
    return { result: resultWith({ ...ending, ...facts, problem, warnings: [...warnings, ...gaps].map(mask) }), diff }
  })
}

async function finishTask(
  session: SessionController,
  { program, prompt, check }: Task,
  signal: AbortSignal,
): Promise<Pick<Result, 'status' | 'by' | 'problem'>> {
  // The log must be closed to new events before anything is stopped, or the task would be logged as cancelled.
  const suspended = new AbortController()
  const suspend = (): void => {
    session.suspend()
    suspended.abort()
  }
  signal.addEventListener('abort', suspend)
  try {
    signal.throwIfAborted()
    const work = {
      program,
      prompt,
      check: check === undefined ? undefined : () => checkStep(session, check, suspended.signal),
    }
    const { problem, by } = await doWork(session, work, suspended.signal)
    return { status: problem === undefined ? 'passed' : 'failed', by, problem }
  } catch (error) {
    return { status: 'unfinished', problem: signal.aborted ? undefined : messageOf(error) }
  } finally {
    signal.removeEventListener('abort', suspend)
  }
}
