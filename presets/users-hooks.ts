// A user's hook on the pipeline may count calls, look at files or redact results. It relies on seeing one write at a
// time, and on no output getting past it. dsh's own plugins ask for `tools/hooked` before they take a shortcut.
import type { Context } from '../kernel/index.ts'
import { builtins } from './builtins.ts'

const pipelineHooks = ['tools/pre-execute', 'tools/guard', 'tools/execute', 'tools/post-execute']

/** From now on, a plugin that is not dsh's own answers `tools/hooked` for as long as it hooks the pipeline. */
export function markUsersHooks(ctx: Context): void {
  ctx.on('kernel/listening', (event, owner) => {
    if (pipelineHooks.includes(event) && !isOwn(owner)) owner.on('tools/hooked', () => true)
  })
}

function isOwn({ fiber: { plugin } }: Context): boolean {
  return builtins.get(plugin.name) === plugin || plugin.name === 'environment'
}
