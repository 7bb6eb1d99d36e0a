// The hooks that plugins use to decide about a call. Plugins may be plain JavaScript, so every answer is checked, and
// one that is not understood never lets the call or its result through.

import { notUnderstood } from '../../base/hook-answers.ts'
import { isObject } from '../../base/json.ts'
import { checkKeys } from '../../base/known-keys.ts'
import { messageOf } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type { CallOutcome, Decision } from '../../seams/events.ts'
import type { Call } from '../../seams/tools.ts'
import { toJson } from './to-json.ts'

const decisionKinds = ['allow', 'ask', 'deny']
const statuses = ['ok', 'error', 'denied', 'unknown']
const warnedPlugins = new Set<string>()

export function failure(status: CallOutcome['status'], code: string, message: string): CallOutcome {
  return { status, error: { code, message } }
}

/** Asks `tools/pre-execute` whether the call may run, and leaves the final arguments on the call. */
export async function runPreExecute(call: Call): Promise<Decision> {
  try {
    const { args, ...decision } = await call.agent.ctx.waterfall(
      'tools/pre-execute',
      call,
      async (last) => ({ kind: 'allow' as const, by: 'default', args: last.args }),
      checkDecision,
    )
    if (args !== undefined && args !== call.args) call.args = toJson(args)
    return { by: 'hook', ...decision }
  } catch (error) {
    return { kind: 'deny', by: 'hook', reason: `A pre-execute hook failed: ${messageOf(error)}` }
  }
}

async function checkDecision(pending: Promise<Decision>, plugin: string): Promise<Decision> {
  const answer = await pending
  if (!decisionKinds.includes(answer?.kind))
    throw notUnderstood('tools/pre-execute', plugin, answer, 'an object whose kind is allow, ask or deny')
  // If a misspelt key such as `arg` were ignored, the call would run with the arguments that the hook meant to replace.
  checkKeys(answer, ['kind', 'by', 'reason', 'args'], `The answer of plugin ${plugin}`, 'hook-invalid')
  return answer
}

/** The first reason that a guard gives for denying the call. A subagent is also held to the guards above it. */
export async function runGuards(call: Call): Promise<string | undefined> {
  try {
    for (let agent: Agent | undefined = call.agent; agent; agent = agent.parent?.agent) {
      for (const guard of agent.ctx.listeners('tools/guard')) {
        const answer: unknown = await guard.call(call)
        if (answer === false) warnOfFalse(agent, guard.plugin)
        if (!answer) continue
        if (typeof answer === 'string') return answer
        throw notUnderstood('tools/guard', guard.plugin, answer, 'a reason as text, or nothing')
      }
    }
    return undefined
  } catch (error) {
    return `A guard failed: ${messageOf(error)}`
  }
}

/** `condition && 'reason'` gives false for "no objection", but an author may also write false to mean "no". */
function warnOfFalse({ ctx }: Agent, plugin: string): void {
  if (warnedPlugins.has(plugin)) return
  warnedPlugins.add(plugin)
  const advice = 'Return a reason as text to deny a call, and undefined to allow it.'
  ctx.emit('warning', `Plugin ${plugin} answered tools/guard with false, which does not deny the call. ${advice}`)
}

/** Lets `tools/post-execute` replace the outcome. */
export async function runPostExecute(call: Call, outcome: CallOutcome): Promise<CallOutcome> {
  try {
    const final = await call.agent.ctx.waterfall(
      'tools/post-execute',
      { call, outcome },
      async (last) => last.outcome,
      checkOutcome,
    )
    if (final.status === 'ok' && !final.error)
      return final.value === outcome.value ? final : { ...final, value: toJson(final.value) }
    return asFailure(call, final)
  } catch (error) {
    // The hook's job may have been to redact the value, so the value is withheld.
    return failure('error', 'hook-failed', `A post-execute hook failed on ${call.name}: ${messageOf(error)}`)
  }
}

async function checkOutcome(pending: Promise<CallOutcome>, plugin: string): Promise<CallOutcome> {
  const answer = await pending
  if (!statuses.includes(answer?.status))
    throw notUnderstood('tools/post-execute', plugin, answer, 'an outcome whose status is ok, error, denied or unknown')
  checkKeys(answer, ['status', 'value', 'error', 'notes', 'images'], `The answer of plugin ${plugin}`, 'hook-invalid')
  return answer
}

/** A hook may set only the status or only the error. Either one means that the value must not reach the program. */
function asFailure(call: Call, { value: _withheld, ...outcome }: CallOutcome): CallOutcome {
  const given: unknown = outcome.error
  const message = typeof given === 'string' ? given : `A post-execute hook withheld the result of ${call.name}.`
  return {
    ...outcome,
    status: outcome.status === 'ok' ? 'error' : outcome.status,
    error: { code: 'hook-failed', message, ...(isObject(given) && given) },
  }
}
