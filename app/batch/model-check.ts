// Refuses a batch whose model cannot be asked, before any task has run.
import { existsSync } from 'node:fs'
import { isFolder } from '../../base/stat.ts'
import { configFiles, environmentOf, type Settings } from '../../presets/configure.ts'
import { start } from '../../presets/start.ts'
import type { Task } from './task.ts'

/** Throws for an unknown provider or a missing key, if one of the tasks may need the model. It sends no request. */
export async function assertModelReady(tasks: Task[], settings: Settings): Promise<void> {
  if (!tasks.some((task) => task.prompt !== undefined && !hasOwnConfiguration(task, settings))) return
  // The path of an OpenAPI document may start at each task's workspace, so it cannot be judged from here.
  const config = { openapi: { disabled: true } }
  const harness = await start({ ...settings, trust: false, openapi: undefined, config, onWarning() {} })
  try {
    const llm = harness.service('llm')
    llm.adapter(llm.model)
  } finally {
    await harness.dispose()
  }
}

/** A trusted workspace may choose its own model, or bring the plugin that provides it. */
function hasOwnConfiguration({ workspace }: Task, settings: Settings): boolean {
  if (workspace.kind !== 'folder' || !isFolder(workspace.path)) return false
  const shared = configFiles(environmentOf({ ...settings, trust: false }))
  const files = configFiles(environmentOf({ ...settings, cwd: workspace.path }))
  return files.some((file) => !shared.includes(file) && existsSync(file))
}
