import { type CallTree, sourceOf } from '../../base/call-tree.ts'
import type { CallRecord } from '../../seams/records.ts'
import type { Programs } from '../../seams/tools.ts'
import type { Scope } from './scope.ts'

export interface Inspection extends Scope {
  /** The program that made the call, if one did. */
  code?: string
}

/** The variables at some calls, by id. Each program is replayed once, as far as the last of them. */
export async function* inspectCalls(
  programs: Programs,
  { byId }: CallTree,
  ids: number[],
  signal: AbortSignal,
): AsyncGenerator<[id: number, Inspection]> {
  const wanted = new Map<CallRecord, { id: number; n: number }[]>()
  for (const id of ids) {
    let record = byId.get(id)
    let parent = byId.get(record?.call.parent ?? 0)
    // For a call that a tool made, the moment is that of the call to the tool.
    while (parent && !parent.program) [record, parent] = [parent, byId.get(parent.call.parent ?? 0)]
    if (parent) wanted.set(parent, [...(wanted.get(parent) ?? []), { id, n: record?.call.n ?? 0 }])
  }
  for (const [program, calls] of wanted) {
    const numbers = [...new Set(calls.map(({ n }) => n))].sort((a, b) => a - b)
    const { variables = {}, message = '' } = await programs.replay(program, signal, numbers)
    for (const { id, n } of calls) {
      const problem = variables[n] ? undefined : `The replay did not reach this call. ${message}`.trim()
      yield [id, { code: sourceOf(program), variables: variables[n], problem }]
    }
  }
}

export async function inspectCall(
  programs: Programs,
  tree: CallTree,
  id: number,
  signal: AbortSignal,
): Promise<Inspection> {
  for await (const [, inspection] of inspectCalls(programs, tree, [id], signal)) return inspection
  return {}
}
