import { type CallTree, sourceOf } from '../seams/records.ts'
import type { Programs } from '../seams/tools.ts'

export interface Inspection {
  /** The program that made the call, if one did. */
  code?: string
  /** Printed, by name. */
  variables?: Record<string, string>
  /** Why there are no variables. */
  problem?: string
}

/** Replays a program as far as one of its calls, for the variables there. */
export async function inspectCall(
  programs: Programs,
  { byId }: CallTree,
  id: number,
  signal: AbortSignal,
): Promise<Inspection> {
  let record = byId.get(id)
  let parent = byId.get(record?.call.parent ?? 0)
  // For a call that a tool made, the moment is that of the call to the tool.
  while (parent && !parent.program) [record, parent] = [parent, byId.get(parent.call.parent ?? 0)]
  if (!record || !parent) return {}
  const { variables, message } = await programs.replay(parent, signal, record.call.n)
  return {
    code: sourceOf(parent),
    variables,
    problem: variables ? undefined : `The replay did not reach this call. ${message ?? ''}`.trim(),
  }
}
