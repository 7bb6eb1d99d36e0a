// What a denial advises when there is nobody to ask. It names only a flag or a rule that would let the call through.
import { lineage } from '../../base/calls.ts'
import type { Agent } from '../../seams/agent.ts'
import type { Call } from '../../seams/tools.ts'
import { describeRule, type Rule } from './rules.ts'

/** How policy came to ask about a call. */
interface Judgement {
  /** A plugin or a hook asked, which neither a mode nor a rule overrules. */
  isAskedByHook: boolean
  /** Whether policy would allow the call if it had these allow rules too, and perhaps no ask rules. */
  wouldAllow(change: { allow: Rule[]; withoutAskRules?: boolean }): Promise<boolean>
}

export const judgements = new WeakMap<Call, Judgement>()

const needsPerson = 'No mode or rule allows it: somebody must answer, as at a terminal.'

/** Whether `--mode` would change the agent's mode. It does not if that is a subagent's own, or is narrowed by one. */
export function followsModeFlag(agent: Agent): boolean {
  const top = agent.parent && lineage(agent.parent).at(-1)?.agent
  return !top || top.mode === agent.mode
}

/** `rules` are the narrowest that name the call. `isReaching` says that a running command wants to reach a host. */
export async function adviceFor(call: Call, reason: string, rules: Rule[], isReaching: boolean): Promise<string> {
  const judgement = judgements.get(call)
  const isRunning = call.decision !== undefined
  // A redirect is asked about with a copy of the running call, so it has no judgement.
  if (isReaching || (isRunning && !judgement)) return toAllow(call, adding(rules))
  // What is left without a judgement is a call that a crash cut off. Only a plugin asks about one that is running.
  if (!judgement) return needsPerson
  if (judgement.isAskedByHook || isRunning) return `A plugin or hook asked for it. ${needsPerson}`
  if (await judgement.wouldAllow({ allow: rules })) return toAllow(call, adding(rules))
  const removing = reason.includes('ask rule') ? 'remove that rule' : 'remove the ask rule that covers it'
  if (await judgement.wouldAllow({ allow: [], withoutAskRules: true })) return toAllow(call, removing)
  if (await judgement.wouldAllow({ allow: rules, withoutAskRules: true }))
    return toAllow(call, `${removing} and ${adding(rules)}`)
  return toAllow(call)
}

function adding(rules: Rule[]): string {
  return `add to policy.config.allow: ${rules.map(describeRule).join(' and ')}`
}

function toAllow({ agent }: Call, byRule?: string): string {
  const byFlag = agent.mode !== 'full-access' && followsModeFlag(agent) ? 'use --mode full-access' : undefined
  const ways = [byFlag, byRule].filter(Boolean)
  return ways.length > 0 ? `To allow it, ${ways.join(', or ')}` : needsPerson
}
