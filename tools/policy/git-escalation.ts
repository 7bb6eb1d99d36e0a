import { isObject } from '../../base/json.ts'
import type { Injected } from '../../kernel/index.ts'
import type { Json } from '../../seams/json.ts'
import type { Call } from '../../seams/tools.ts'
import { leavesSandbox } from './hosts.ts'

const reason = 'It makes a repository, removes or moves a worktree, or changes a git setting that can run programs.'

/** The arguments of a command whose git cannot finish in the sandbox, with the request that it needs. Otherwise nothing. */
export async function withGitEscalation(ctx: Injected<'fs'>, call: Call, args: Json): Promise<Json | undefined> {
  if (!['bash', 'job_start'].includes(call.name) || call.agent.mode !== 'workspace-write' || !isObject(args))
    return undefined
  const { command, escalate } = call.tool.access?.(args, call) ?? {}
  if (!command || !/\bgit\s/.test(command)) return undefined
  const sandbox = ctx.get('sandbox')
  if (leavesSandbox(escalate) || !sandbox || (await sandbox.problem())) return undefined

  const { gitFoldersNeeded } = await import('./git-approval.ts')
  const cwd = await ctx.fs.realPath(typeof args.workdir === 'string' && args.workdir ? args.workdir : '.')
  const named = escalate?.paths ?? []
  const granted = await Promise.all(named.map((path) => ctx.fs.realPath(path)))
  const needed = gitFoldersNeeded(command, cwd, ctx.fs.root, sandbox.savesGitSettings?.() ?? false)
  const lacking = needed.filter((folder) => !granted.includes(folder))
  if (lacking.length === 0) return undefined
  return { ...args, escalate: { reason, ...escalate, paths: [...named, ...lacking] } } as Json
}
