import type { Agent } from '../seams/agent.ts'
import type { ToolName } from '../seams/code-runtime.ts'

import type { Call } from '../seams/tools.ts'

export function fullName({ name, namespace }: ToolName): string {
  return namespace === undefined ? name : `${namespace}.${name}`
}

/** A call and the calls above it, innermost first, across subagents. */
export function lineage(call: Call): Call[] {
  const above = call.parent ?? call.agent.parent
  return above ? [call, ...lineage(above)] : [call]
}

/** The topmost call, across subagents. */
export const rootOf = (call: Call): Call => lineage(call).at(-1) ?? call

/** The call that the model made, to which pictures and notes rise. */
export const outermost = (call: Call): Call => (call.parent ? outermost(call.parent) : call)

/** The name of the tool that runs a program. */
export const runCodeName = 'run_code'

/** Whether this is the tool that runs a program, as opposed to one that a program can call. */
export function isRunCode({ name, namespace }: ToolName): boolean {
  return name === runCodeName && namespace === undefined
}

/** Whether somebody answers this agent's requests for approval. A subagent's go to the session at the top. */
export function canAsk(agent: Agent): boolean {
  return (agent.parent ? rootOf(agent.parent).agent : agent).ctx.listens('approval/ask')
}
