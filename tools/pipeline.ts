import { codeOf, DshError, messageOf } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import type { CallOutcome, Decision, SessionEvents } from '../seams/events.ts'
import type { Json } from '../seams/json.ts'
import { argsOf } from '../seams/records.ts'
import { type Call, lineage } from '../seams/tools.ts'
import { invoke } from './invoke.ts'
import { parseArgs, parseResult } from './schema.ts'
import { toJson } from './to-json.ts'

const maxDepth = 16

export function failure(status: CallOutcome['status'], code: string, message: string): CallOutcome {
  return { status, error: { code, message } }
}

/** Takes a logged call from its arguments to its outcome. Throws only if the log cannot be written. */
export async function perform(call: Call): Promise<CallOutcome> {
  const outcome = await attempt(call).catch((error: unknown) => {
    if (codeOf(error) === 'log-write') throw error
    if (codeOf(error) === 'outcome-unknown') return failure('unknown', 'outcome-unknown', messageOf(error))
    if (!call.signal.aborted) return failure('error', codeOf(error) ?? 'tool-failed', messageOf(error))
    const when = call.decision?.kind === 'allow' ? 'while it ran' : 'before it started'
    return failure('error', 'aborted', `${call.name} was aborted ${when}.`)
  })
  try {
    const final = await call.agent.ctx.waterfall('tools/post-execute', { call, outcome }, async (last) => last.outcome)
    return final.status === 'ok' && final.value !== outcome.value ? { ...final, value: toJson(final.value) } : final
  } catch (error) {
    // The hook may have been there to redact, so the value does not pass.
    return failure('error', 'hook-failed', `A post-execute hook failed on ${call.name}: ${messageOf(error)}`)
  }
}

async function attempt(call: Call): Promise<CallOutcome> {
  const { ctx, session } = call.agent
  call.signal.throwIfAborted()
  if (call.earlier?.start) {
    const recovered = await recover(call, argsOf(call.earlier))
    if (recovered) return recovered
  }
  const submitted = call.args
  let args = await parseArgs(call)
  let decision = await decide(call)
  if (decision.kind !== 'deny' && call.args !== submitted) args = await parseArgs(call)
  if (decision.kind !== 'deny') decision = (await guard(call, args)) ?? decision
  if (decision.kind === 'ask') {
    decision = await ask(call, decision.reason ?? `${call.name} needs approval.`, {
      once: call.tool.access?.(args).once,
    })
  }
  call.signal.throwIfAborted()
  call.decision = decision
  if (decision.kind !== 'allow')
    return failure('denied', 'denied', `${call.name} was denied. ${decision.reason ?? ''}`.trim())

  const effects = effectsOf(call, args)
  session.append('tool/start', {
    call: call.id,
    decision,
    args: call.args === submitted ? undefined : call.args,
    effects,
  })
  // Sync first: after a power cut, resume must know that this call may have had its effect.
  if (effects && effects !== 'inner') session.sync()
  // Read-only calls that were made together share one write.
  else session.flush(effects ? undefined : call.id)
  let own: Json | undefined
  const value = await ctx.waterfall(
    'tools/execute',
    call,
    async () => (own = await parseResult(call, await invoke(call, args))),
  )
  return { status: 'ok', value: value === own ? value : toJson(value) }
}

/** Leaves the final arguments on the call. */
async function decide(call: Call): Promise<Decision> {
  try {
    const { args, ...decision } = await call.agent.ctx.waterfall('tools/pre-execute', call, async (last) => ({
      kind: 'allow' as const,
      by: 'default',
      args: last.args,
    }))
    if (args !== undefined && args !== call.args) call.args = toJson(args)
    if (!['allow', 'ask', 'deny'].includes(decision.kind)) throw new Error('its kind must be allow, ask or deny')
    return { by: 'hook', ...decision }
  } catch (error) {
    return { kind: 'deny', by: 'hook', reason: `A pre-execute hook failed: ${messageOf(error)}` }
  }
}

async function guard(call: Call, args: unknown): Promise<Decision | undefined> {
  const above = lineage(call).slice(1)
  const reader = call.tool.readOnly || isComposite(call, args) ? undefined : above.find(({ tool }) => tool.readOnly)
  const reason =
    (reader && `${reader.name} is read-only, so it can make only read-only calls.`) ||
    (above.length > maxDepth && `Calls are nested more than ${maxDepth} deep.`) ||
    (await objection(call).catch((error) => `A guard failed: ${messageOf(error)}`))
  return reason ? { kind: 'deny', by: 'guard', reason } : undefined
}

/** A subagent is also held to the guards of the agents above it. */
async function objection(call: Call): Promise<string | undefined> {
  for (let agent: Agent | undefined = call.agent; agent; agent = agent.parent?.agent) {
    const reason = await agent.ctx.serial('tools/guard', call)
    if (reason) return reason
  }
  return undefined
}

/** A call that needs approval for itself acts on its own, even if the tool's other calls do not. */
function isComposite({ tool }: Call, args: unknown): boolean {
  return Boolean(tool.composite && !tool.access?.(args).ask)
}

async function ask(call: Call, reason: string, options: { once?: boolean }): Promise<Decision> {
  const approval = call.agent.ctx.get('approval')
  return (
    approval?.request(call, reason, options) ?? {
      kind: 'deny',
      by: 'nobody',
      reason: `${reason} Nobody can approve it.`,
    }
  )
}

/** For a call that a crash cut off: its outcome, or nothing if it should run again. */
async function recover(call: Call, args: Json): Promise<CallOutcome | undefined> {
  const { tool } = call
  if (tool.readOnly || (tool.composite && call.earlier?.start?.data.effects !== 'other')) return undefined
  const verdict = await tool.recover?.(await parseArgs({ ...call, args }), call)
  if (verdict === 'again') return undefined
  if (verdict) return { status: 'ok', value: await parseResult(call, verdict.value) }
  const what = `${call.name} had started when dsh was interrupted`
  const retry = await ask(call, `${what}, and may have had its effect. Run it again?`, { once: true })
  if (retry.kind === 'allow') return undefined
  throw new DshError(
    'outcome-unknown',
    `${what}: outcome unknown. Check whether it had its effect before you repeat it.`,
  )
}

function effectsOf(call: Call, args: unknown): SessionEvents['tool/start']['effects'] {
  const { tool } = call
  if (tool.readOnly) return undefined
  if (isComposite(call, args)) return 'inner'
  const access = tool.access?.(args)
  if (access?.harmless) return 'inner'
  if (access?.command !== undefined) return 'shell'
  return access?.write === undefined ? 'other' : 'files'
}
