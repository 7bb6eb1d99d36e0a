import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { messageOf } from '../../kernel/index.ts'
import { changesOf } from './changes.ts'
import { type Result, resultWith } from './results.ts'
import { enterWorkspace, type TaskOptions } from './run-task.ts'
import { doWork } from './steps.ts'
import type { Task } from './task.ts'

/** Runs a task's program as a dry run, with no check and no model. It keeps no result and no clone. */
export async function previewTask(
  task: Task,
  { host, settings, signal }: Pick<TaskOptions, 'host' | 'settings' | 'signal'>,
): Promise<{ result: Result; diff?: string }> {
  const scratch = await mkdtemp(join(tmpdir(), 'dsh-preview-'))
  const warnings: string[] = []
  try {
    const place = await enterWorkspace(task, join(scratch, 'clone'), signal)
    const options = { ...settings, ...place, dryRun: true, onWarning: (message: string) => void warnings.push(message) }
    return await host.withSession(options, async (session) => {
      const { problem } = await doWork(session, { program: task.program }, signal)
      const { diff, gaps, ...facts } = changesOf(session)
      const masked = problem && session.harness.service('secrets').mask(problem)
      return {
        result: resultWith({ ...facts, status: problem ? 'failed' : 'passed', problem: masked, warnings }),
        diff,
      }
    })
  } catch (error) {
    return { result: resultWith({ status: 'unfinished', problem: signal.aborted ? undefined : messageOf(error) }) }
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 })
  }
}
