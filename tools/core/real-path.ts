import { posix } from 'node:path'
import { displayPath, isInside } from '../../base/paths.ts'
import { DshError } from '../../kernel/index.ts'
import type { FileSystem } from '../../seams/fs.ts'
import type { Call } from '../../seams/tools.ts'

const resolved = new WeakMap<Call, { given: string; real: string }>()

/** Resolves a call's path, and waits for earlier writes to it. Refuses if it now leads elsewhere than when policy judged it. */
export async function realPathOf(fs: FileSystem, call: Call, given: string): Promise<string> {
  if (given.includes('\0')) throw new DshError('path-invalid', 'A path cannot hold a NUL character.')
  const real = await locatePath(fs, call, given)
  const earlier = resolved.get(call)
  if (earlier?.given === given && earlier.real !== real) {
    throw new DshError('path-moved', `A link in ${given} changed while the call waited. Make the call again.`)
  }
  resolved.set(call, { given, real })
  if (call.order) await call.order.claim(real)
  return real
}

/** Where a call's path leads at this moment. */
export async function locatePath(fs: FileSystem, call: Call, given: string): Promise<string> {
  return (await inPrivateTmp(call, given)) ?? fs.realPath(given)
}

/** For a file tool, /tmp is the one that the agent's commands see. */
async function inPrivateTmp({ agent, name }: Call, given: string): Promise<string | undefined> {
  if (!isInside('/tmp', given) || agent.mode === 'full-access' || agent.ctx.get('environment')?.dryRun) return undefined
  const sandbox = agent.ctx.get('sandbox')
  const real = sandbox?.tmp?.resolve(given)
  if (real === undefined || (await sandbox?.problem())) return undefined
  // A user who allows a path under /tmp expects to find the file there.
  return !sandbox?.tmp?.exists(real) && agent.ctx.bail('fs/opened', name, posix.normalize(given)) ? undefined : real
}

export function isInPrivateTmp({ agent }: Call, real: string): boolean {
  return agent.ctx.get('sandbox')?.tmp?.holds(real) ?? false
}

/** A real path as results give it: relative in the workspace, and under /tmp in the private folder. */
export function shownPath(fs: FileSystem, { agent }: Call, real: string): string {
  return displayPath(fs.root, agent.ctx.get('sandbox')?.tmp?.nameOf(real) ?? real)
}
