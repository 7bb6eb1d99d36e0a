// The pipeline that every tool call goes through, whether the model, a program or another tool made it:
//
//   recovery    If a crash cut the call off, find out what became of it.
//   policy      Validate the arguments, then ask the `tools/pre-execute` hooks and the guards.
//   approval    If policy says "ask", wait for the user's answer.
//   durability  Log that the call starts, and sync the log if the call can have an effect.
//   execution   Run the tool inside the `tools/execute` hooks, and validate its result.
//
// Whatever the outcome, the `tools/post-execute` hooks see it last.

import { argsOf } from '../../base/call-tree.ts'
import { lineage } from '../../base/calls.ts'
import { isSuspension, suspension } from '../../base/suspension.ts'
import { codeOf, DshError, messageOf } from '../../kernel/index.ts'
import type { CallOutcome, Decision, SessionEvents } from '../../seams/events.ts'
import type { Json } from '../../seams/json.ts'
import type { Call } from '../../seams/tools.ts'
import { failure, runGuards, runPostExecute, runPreExecute } from './hooks.ts'
import { invoke } from './invoke.ts'
import { parseArgs, parseResult } from './schema.ts'
import { toJson } from './to-json.ts'

const maxDepth = 16

/** What policy made of a call. */
interface PolicyResult {
  decision: Decision
  /** The final arguments as the tool takes them, with its defaults filled in. */
  args: unknown
  /** Whether a hook replaced the arguments that were submitted. */
  rewritten: boolean
}

/** Takes a logged call from its arguments to its outcome. Throws only if the log cannot be written, or the work is suspended. */
export async function perform(call: Call): Promise<CallOutcome> {
  const outcome = await attempt(call).catch((error: unknown) => outcomeOfError(call, error))
  if (call.order) await call.order.earlier
  return runPostExecute(call, outcome)
}

async function attempt(call: Call): Promise<CallOutcome> {
  call.signal.throwIfAborted()
  if (call.earlier?.start) {
    await call.order?.alone()
    const recovered = await recover(call, argsOf(call.earlier))
    if (recovered) return recovered
  }

  const policy = await applyPolicy(call)
  const decision = policy.decision.kind === 'ask' ? await seekApproval(call, policy) : policy.decision
  call.signal.throwIfAborted()
  call.decision = decision
  if (decision.kind !== 'allow') {
    return failure('denied', 'denied', `${call.name} was denied. ${decision.reason ?? ''}`.trim())
  }

  logStart(call, decision, policy)
  return execute(call, policy.args)
}

function outcomeOfError(call: Call, error: unknown): CallOutcome {
  if (codeOf(error) === 'log-write' || isSuspension(error)) throw error
  if (isSuspension(call.signal.reason)) throw call.signal.reason
  if (codeOf(error) === 'key-missing' && call.parent?.earlier?.program?.start) throw suspension(messageOf(error))
  if (codeOf(error) === 'outcome-unknown') return failure('unknown', 'outcome-unknown', messageOf(error))
  if (!call.signal.aborted) return failure('error', codeOf(error) ?? 'tool-failed', messageOf(error))
  const when = call.decision?.kind === 'allow' ? 'while it ran' : 'before it started'
  return failure('error', 'aborted', `${call.name} was aborted ${when}.`)
}

/** Hooks decide first, and may rewrite the arguments. Guards then see the final arguments, and can only deny. */
async function applyPolicy(call: Call): Promise<PolicyResult> {
  const submitted = call.args
  let args = await parseArgs(call)
  const decision = await runPreExecute(call)
  const rewritten = call.args !== submitted
  if (decision.kind === 'deny') return { decision, args, rewritten }
  if (rewritten) args = await parseArgs(call)
  const reason = checkNesting(call, args) ?? (await runGuards(call))
  return { decision: reason ? { kind: 'deny', by: 'guard', reason } : decision, args, rewritten }
}

/** Why the calls that this one is nested in forbid it, if they do. */
function checkNesting(call: Call, args: unknown): string | undefined {
  const ancestors = lineage(call).slice(1)
  const hasOwnEffects = !call.tool.readOnly && !isComposite(call, args)
  const reader = hasOwnEffects ? ancestors.find(({ tool }) => tool.readOnly) : undefined
  if (reader) return `${reader.name} is read-only, so it can make only read-only calls.`
  if (ancestors.length > maxDepth) return `Calls are nested more than ${maxDepth} deep.`
  return undefined
}

function seekApproval(call: Call, { decision, args }: PolicyResult): Promise<Decision> {
  const reason = decision.reason ?? `${call.name} needs approval.`
  return ask(call, reason, { once: call.tool.access?.(args).once, onlyEscalation: decision.by === 'escalation' })
}

/** Puts the start of the call in the log file before the tool runs. */
function logStart(call: Call, decision: Decision, { args, rewritten }: PolicyResult): void {
  const { session } = call.agent
  const effects = classifyEffects(call, args)
  session.append('tool/start', { call: call.id, decision, args: rewritten ? call.args : undefined, effects })
  if (effects === undefined) {
    // A read-only call is safe to repeat, so only its `tool/call` must be written. Calls made together share a write.
    session.flush(call.id)
  } else if (effects === 'inner' || (effects === 'files' && call.tool.logsItsWrite)) {
    // The log is synced later, before any effect: by each call that this one makes, or with the record of its change.
    session.flush()
  } else {
    // After a power cut, resume must know that this call may have had its effect.
    session.sync()
  }
}

async function execute(call: Call, args: unknown): Promise<CallOutcome> {
  let toolValue: Json | undefined
  const value = await call.agent.ctx.waterfall('tools/execute', call, async () => {
    toolValue = await parseResult(call, await invoke(call, args))
    return toolValue
  })
  // The tool's own value is JSON already. One that a hook put in its place may not be.
  return { status: 'ok', value: value === toolValue ? value : toJson(value) }
}

/**
 * Whether the call has effects only through the calls that it makes, as a program does. A call that asks for approval
 * of its own does not count, even if its tool is composite, because it acts outside the pipeline.
 */
function isComposite({ tool }: Call, args: unknown): boolean {
  return Boolean(tool.composite && !tool.access?.(args).ask)
}

async function ask(
  call: Call,
  reason: string,
  options: { once?: boolean; onlyEscalation?: boolean },
): Promise<Decision> {
  // The user must see the files as the earlier writes left them.
  await call.order?.alone()
  const approval = call.agent.ctx.get('approval')
  return (
    approval?.request(call, reason, options) ?? {
      kind: 'deny',
      by: 'nobody',
      reason: `${reason} Nobody can approve it.`,
    }
  )
}

/**
 * Gives the outcome of a call that had started before a crash, or nothing if it should run again. Read-only and
 * composite calls are safe to repeat. For any other, the tool is asked what happened, and failing that the user.
 */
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

/** The kind of effect that the log records for the call, or nothing for a read-only one. */
function classifyEffects(call: Call, args: unknown): SessionEvents['tool/start']['effects'] {
  const { tool } = call
  if (tool.readOnly) return undefined
  if (isComposite(call, args)) return 'inner'
  const access = tool.access?.(args)
  if (access?.harmless) return 'inner'
  if (access?.command !== undefined) return 'shell'
  return access?.write === undefined ? 'other' : 'files'
}
