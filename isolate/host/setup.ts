// What a runner is told about a program.
import type { Program, ToolName } from '../../seams/code-runtime.ts'
import type { Compiled } from '../compile/index.ts'
import { mb, type Settings } from '../settings.ts'
import type { Setup, ToolTable } from '../wire/protocol.ts'

/** The tools of one namespace, or those of none. */
export function toolTable(tools: readonly ToolName[], namespace?: string): ToolTable {
  const table: ToolTable = []
  tools.forEach((tool, index) => {
    if (tool.namespace === namespace) table.push([tool.name, index])
  })
  return table
}

/** Two lines of JSON: the source, for the runner, and the Setup, for the guest. */
export function startMessage(program: Program, compiled: Compiled, settings: Settings): string {
  const namespaces = new Set(program.tools.map((tool) => tool.namespace))
  const setup: Setup = {
    tools: toolTable(program.tools),
    namespaces: [...namespaces].filter((name) => name !== undefined),
    seed: program.seed,
    clock: program.past?.clock ?? [],
    maxCalls: settings.maxCalls,
    maxValueChars: settings.maxValueMb * mb,
    maxOutputChars: settings.maxOutputMb * mb,
    texts: program.texts ?? [],
    args: program.args,
    carried: program.carried && { snapshots: program.carried, script: compiled.carriedFunctions },
    collect: program.collect && {
      ...program.collect,
      functions: compiled.ownFunctions ?? [],
      wakes: program.past?.wakes.length ?? 0,
    },
    inspect: program.inspectAt === undefined ? undefined : { at: program.inspectAt, names: compiled.names },
  }
  return `${JSON.stringify(compiled.source)}\n${JSON.stringify(setup)}`
}
