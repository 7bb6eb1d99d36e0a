import { displayPath, isInside } from '../../base/paths.ts'
import { perSession } from '../../base/sessions.ts'
import type { Injected } from '../../kernel/index.ts'
import type { Mode } from '../../seams/agent.ts'
import type { Call } from '../../seams/tools.ts'
import { describeCrowded } from './crowded-folders.ts'
import { exclusionsFor } from './git-excludes.ts'
import type { GuardedFiles } from './guarded.ts'
import { leavesSandbox } from './hosts.ts'
import type { NetworkPolicy } from './network.ts'
import { noteRefusals } from './refusal-notes.ts'
import { superviseGuards } from './supervise-guards.ts'

/** Puts each of the agent's commands in the sandbox, with what its call was granted. */
export function confineShells(ctx: Injected<'fs'>, files: GuardedFiles, network: NetworkPolicy): void {
  const confinedCalls = new WeakSet<Call>()
  noteRefusals(ctx, confinedCalls)
  const writableIn = (mode: Mode): string[] =>
    mode === 'read-only' ? [] : [ctx.fs.root, ...files.addedFolders, ...files.outerGitFolders()]
  ctx.on('shell/confine', async (command, mode) => {
    const sandbox = ctx.get('sandbox')
    if (!sandbox || (await sandbox.problem())) return undefined
    const guarded = files.survey()
    return sandbox.confine(command, {
      writable: writableIn(mode),
      protected: guarded.protected,
      hidden: guarded.hidden,
      network: false,
      caches: mode !== 'read-only',
    })
  })
  ctx.on('shell/spawn', async ({ call, command }, next) => {
    const sandbox = ctx.get('sandbox')
    const { escalate, command: script = '' } = call.tool.access?.(call.args) ?? {}
    const wholly = leavesSandbox(escalate)
    // Without a sandbox the call was approved as unconfined.
    if (call.agent.mode === 'full-access' || wholly || !sandbox || (await sandbox.problem())) return next()

    const granted = await Promise.all((escalate?.paths ?? []).map((path) => ctx.fs.realPath(path)))
    const guarded = files.survey()
    if (guarded.crowded.length > 0)
      announceOnce(call, describeCrowded(guarded.crowded.map((path) => displayPath(ctx.fs.root, path))))
    // A grant of the workspace, or of a folder above it, does not lift the guards inside.
    const lifted = (path: string): boolean =>
      granted.some((grant) => grant === path || (isInside(grant, path) && grant.endsWith('/.git')))
    const locked = guarded.protected.filter((path) => !lifted(path) && !granted.some((grant) => isInside(path, grant)))
    const hidden = guarded.hidden.filter((path) => !granted.includes(path))
    const confined = await sandbox.confine(command, {
      writable: [...writableIn(call.agent.mode), ...granted],
      protected: locked,
      hidden,
      extended: await exclusionsFor(script, command.cwd, [...locked, ...hidden]),
      network: escalate?.network ?? false,
      link: network.linkFor(call, (message) => announceOnce(call, message)),
      caches: call.agent.mode !== 'read-only',
    })
    confinedCalls.add(call)
    try {
      const child = await next({ call, command: confined.command })
      return superviseGuards(call, confined, child)
    } catch (error) {
      await confined.release()
      throw error
    }
  })
}

const announced = perSession(() => new Set<string>())

/** Tells the user and the model, once in a session. */
function announceOnce({ agent, notes }: Call, message: string): void {
  if (announced(agent.session).has(message)) return
  announced(agent.session).add(message)
  notes.push(message)
  agent.ctx.emit('warning', message)
}
