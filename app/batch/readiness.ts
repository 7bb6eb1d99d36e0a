// Finds the faults of set-up that would fail every task of a batch, before any has run.

import { existsSync } from 'node:fs'
import { isFolder } from '../../base/stat.ts'
import { codeOf, messageOf } from '../../kernel/index.ts'
import { configFiles, environmentOf, type Settings } from '../../presets/configure.ts'
import { start } from '../../presets/start.ts'
import type { Task } from './task.ts'

/**
 * Throws for a bad flag, and for an unknown provider if a task may need the model. A missing key is only a warning
 * while any task has a program, which may pass without the model. It sends no request.
 */
export async function assertReady(tasks: Task[], settings: Settings, warn: (message: string) => void): Promise<void> {
  const alike = tasks.filter((task) => !hasOwnConfiguration(task, settings))
  if (alike.length === 0) return
  // A configured OpenAPI document may lie in each task's workspace, so it cannot be judged from here.
  const config = settings.openapi ? {} : { openapi: { disabled: true } }
  const cwd = alike.map(folderOf).find(Boolean)
  const harness = await start({ ...settings, cwd, trust: false, config, onWarning() {} })
  try {
    if (alike.every(({ prompt }) => prompt === undefined)) return
    const llm = harness.service('llm')
    llm.adapter(llm.model)
  } catch (error) {
    if (codeOf(error) !== 'key-missing' || tasks.every(({ program }) => program === undefined)) throw error
    warn(`Tasks that need the model will fail. ${messageOf(error)}`)
  } finally {
    await harness.dispose()
  }
}

/** A trusted workspace may choose its own model, or bring the plugin that provides it. */
function hasOwnConfiguration(task: Task, settings: Settings): boolean {
  const cwd = folderOf(task)
  if (cwd === undefined) return false
  const shared = configFiles(environmentOf({ ...settings, trust: false }))
  const files = configFiles(environmentOf({ ...settings, cwd }))
  return files.some((file) => !shared.includes(file) && existsSync(file))
}

function folderOf({ workspace }: Task): string | undefined {
  return workspace.kind === 'folder' && isFolder(workspace.path) ? workspace.path : undefined
}
