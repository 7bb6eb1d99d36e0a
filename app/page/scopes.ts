import { type Audit, type AuditCall, byLine, flatten } from '../view/audit.ts'
import type { Scope } from '../view/report.ts'

/** Each call's variables cost one replay, so a page holds those of this many calls, or as many as fit in the time. */
const maxCalls = 200
const maxMs = 10_000

/** Most telling first: each line's first call and first failure, each line's last call, failures, then the rest. */
function byInterest({ programs }: Audit): AuditCall[] {
  const lines = programs.flatMap(({ calls }) => [...byLine(flatten(calls)).values()])
  const all = programs.flatMap(({ calls }) => flatten(calls))
  const failed = ({ status }: AuditCall): boolean => status !== 'ok'
  const ranked = new Set([
    ...lines.flatMap((calls) => [calls[0], calls.find(failed)]),
    ...lines.map((calls) => calls.at(-1)),
    ...all.filter(failed).slice(0, 20),
    ...all.slice(0, maxCalls),
  ])
  return [...ranked].filter((call) => call !== undefined)
}

export async function gatherScopes(
  audit: Audit,
  inspect: (call: AuditCall) => Promise<Scope>,
  wanted?: AuditCall,
): Promise<Record<number, Scope>> {
  const scopes: Record<number, Scope> = {}
  const deadline = performance.now() + maxMs
  for (const call of [...(wanted ? [wanted] : []), ...byInterest(audit)].slice(0, maxCalls)) {
    if (performance.now() > deadline) break
    scopes[call.step] = await inspect(call)
  }
  return scopes
}
