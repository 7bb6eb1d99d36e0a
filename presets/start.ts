import { createRoot, type Disposer, DshError, messageOf } from '../kernel/index.ts'
import { ModuleFiles } from '../providers/modules/index.ts'
import type { Harness, SharedResources } from '../seams/harness.ts'
import { environmentOf } from './configure.ts'
import { checkPluginNames } from './plugin-names.ts'
import { LiveRows, type RowOptions } from './rows.ts'
import { skippedForTrust } from './trust.ts'
import { unusedFiles } from './unused-files.ts'
import { markUsersHooks } from './users-hooks.ts'

export interface StartOptions extends RowOptions {
  onWarning(message: string): void
  /** Harnesses that are given the same object share one code runtime. */
  shared?: SharedResources
}

export async function start(options: StartOptions): Promise<Harness> {
  const environment = environmentOf(options)
  const { ctx, dispose } = createRoot()
  ctx.on('warning', options.onWarning)
  ctx.on('kernel/error', (error) => ctx.emit('warning', `A plugin failed: ${messageOf(error)}`))
  checkPluginNames(ctx)
  markUsersHooks(ctx)
  if (options.shared) ctx.provide('dsh:shared', options.shared)
  const skipped = options.only ? [] : skippedForTrust(environment)
  for (const message of skipped) options.onWarning(message)
  const modules = new ModuleFiles(environment)
  // By the first refresh every module has been judged, unless the workspace's own were skipped.
  if (skipped.length === 0) {
    const stop: Disposer = ctx.on('tools/refreshed', () => {
      modules.agentActivity.closeAbandoned()
      return stop()
    })
  }
  try {
    const rows = new LiveRows(ctx, options, environment, modules)
    await rows.boot()
    if (!options.only) for (const message of unusedFiles(environment, rows.list())) options.onWarning(message)
  } catch (error) {
    await dispose()
    throw error instanceof DshError && error.cause instanceof DshError && error.code === 'plugin-failed'
      ? error.cause
      : error
  }
  return {
    ctx,
    environment,
    dispose,
    service(name) {
      const service = ctx.get(name)
      if (service) return service
      throw new DshError(
        'config-invalid',
        `No plugin provides ${name}. See which rows are disabled with: dsh --dump-config`,
      )
    },
  }
}
