import type { CallTree } from '../../../base/call-tree.ts'
import type { Programs } from '../../../seams/tools.ts'
import { type Audit, type AuditCall, byLine, flatten, outcomeOf } from '../../../session/views/audit.ts'
import { inspectCalls } from '../../../session/views/inspect.ts'
import type { Scope } from '../../../session/views/scope.ts'

/** A page holds the variables of this many calls. Their replays, one for each program, share this time. */
const maxCalls = 500
const maxMs = 30_000

/** Most telling first: each line's first call and first failure, each line's last call, failures, then the rest. */
function byInterest({ programs }: Audit): AuditCall[] {
  const lines = programs.flatMap(({ calls }) => [...byLine(flatten(calls)).values()])
  const all = programs.flatMap(({ calls }) => flatten(calls))
  const failed = (call: AuditCall): boolean => outcomeOf(call) !== 'ok'
  const ranked = new Set([
    ...lines.flatMap((calls) => [calls[0], calls.find(failed)]),
    ...lines.map((calls) => calls.at(-1)),
    ...all.filter(failed).slice(0, 20),
    ...all.slice(0, maxCalls),
  ])
  return [...ranked].filter((call) => call !== undefined)
}

/** By step. */
export async function gatherScopes(
  programs: Programs,
  tree: CallTree,
  audit: Audit,
  wanted?: AuditCall,
): Promise<Record<number, Scope>> {
  const calls = [...(wanted ? [wanted] : []), ...byInterest(audit)].slice(0, maxCalls)
  const steps = new Map(calls.map(({ id, step }) => [id, step]))
  const scopes: Record<number, Scope> = {}
  const late = AbortSignal.timeout(maxMs)
  try {
    for await (const [id, { variables, problem }] of inspectCalls(programs, tree, [...steps.keys()], late))
      scopes[steps.get(id) ?? 0] = { variables, problem }
  } catch (error) {
    if (!late.aborted) throw error
  }
  return scopes
}
