import { argsOf } from '../../base/call-tree.ts'
import { lineage } from '../../base/calls.ts'
import { codeOf, DshError, messageOf } from '../../kernel/index.ts'
import type { CallOutcome, Decision, SessionEvents } from '../../seams/events.ts'
import type { Json } from '../../seams/json.ts'
import type { Call } from '../../seams/tools.ts'
import { failure, runGuards, runPostExecute, runPreExecute } from './hooks.ts'
import { invoke } from './invoke.ts'
import { parseArgs, parseResult } from './schema.ts'
import { toJson } from './to-json.ts'

const maxDepth = 16

/** Takes a logged call from its arguments to its outcome. Throws only if the log cannot be written. */
export async function perform(call: Call): Promise<CallOutcome> {
  const outcome = await attempt(call).catch((error: unknown) => {
    if (codeOf(error) === 'log-write') throw error
    if (codeOf(error) === 'outcome-unknown') return failure('unknown', 'outcome-unknown', messageOf(error))
    if (!call.signal.aborted) return failure('error', codeOf(error) ?? 'tool-failed', messageOf(error))
    const when = call.decision?.kind === 'allow' ? 'while it ran' : 'before it started'
    return failure('error', 'aborted', `${call.name} was aborted ${when}.`)
  })
  return runPostExecute(call, outcome)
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
  let decision = await runPreExecute(call)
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

  const effects = classifyEffects(call, args)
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

async function guard(call: Call, args: unknown): Promise<Decision | undefined> {
  const above = lineage(call).slice(1)
  const reader = call.tool.readOnly || isComposite(call, args) ? undefined : above.find(({ tool }) => tool.readOnly)
  const reason =
    (reader && `${reader.name} is read-only, so it can make only read-only calls.`) ||
    (above.length > maxDepth && `Calls are nested more than ${maxDepth} deep.`) ||
    (await runGuards(call))
  return reason ? { kind: 'deny', by: 'guard', reason } : undefined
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

function classifyEffects(call: Call, args: unknown): SessionEvents['tool/start']['effects'] {
  const { tool } = call
  if (tool.readOnly) return undefined
  if (isComposite(call, args)) return 'inner'
  const access = tool.access?.(args)
  if (access?.harmless) return 'inner'
  if (access?.command !== undefined) return 'shell'
  return access?.write === undefined ? 'other' : 'files'
}
