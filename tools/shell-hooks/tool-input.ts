import { claudeNamesOf } from '../../base/claude-tool-names.ts'
import { isObject } from '../../base/json.ts'
import { absolutePath } from '../../base/paths.ts'
import type { Json } from '../../seams/json.ts'
import type { Call } from '../../seams/tools.ts'

/**
 * A call as a hook that was written for Claude Code expects it, and the names that a matcher may use for it. Every tool
 * that runs a command counts as Bash, and every tool that writes a file as Write or Edit, so that none slips past a guard.
 */
export function describeCall(call: Call, args: Json, root: string): { names: string[]; fields: object } {
  const { command, write, read } = call.tool.access?.(args) ?? {}
  const known = claudeNamesOf(call.tool).filter((name) => name !== 'Bash')
  const byEffect = known.length === 0 && write !== undefined ? ['Write', 'Edit'] : []
  const names = [...(command === undefined ? [] : ['Bash']), ...known, ...byEffect, call.name]
  const given = isObject(args) ? args : {}
  const path = write ?? ('file_path' in given ? read : undefined)
  const input = {
    ...given,
    ...(command !== undefined && { command }),
    ...(path !== undefined && { file_path: absolutePath(root, path) }),
  }
  return { names, fields: { tool_name: names[0], tool_input: input, tool_use_id: String(call.id) } }
}
