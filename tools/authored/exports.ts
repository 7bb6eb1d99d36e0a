import { assertTool, lackingParts } from '../../base/define-tool.ts'
import type { Tool } from '../../seams/tools.ts'
import { jsonSchemasOf } from '../core/schema.ts'

const made = new WeakMap<object, Tool>()

/**
 * The tools of a file. Its default export must be a tool or an array of tools. Its other exports may be anything, and
 * count if they are tools or arrays of them.
 */
export function exportedTools({ default: main, ...named }: Record<string, unknown>, file: string): Tool[] {
  const others = Object.values(named)
    .flat()
    .filter((value) => lackingParts(value).length === 0)
  const values = new Set([...(main === undefined ? [] : [main].flat()), ...others])
  const origin = `${Array.isArray(main) ? 'An item of the' : 'The'} default export of ${file}`
  return [...values].map((value) => {
    assertTool(value, origin)
    return toolOf(value, file)
  })
}

/** Takes only what an author may declare. */
function toolOf(value: Tool, definedIn: string): Tool {
  const { name, description, input, output, readOnly, overlap, needsApproval } = value
  const run: Tool['run'] = (args, context) => value.run(args, context)
  const declared = { name, description, input, output, readOnly, overlap, needsApproval, run }
  const tool = made.get(value) ?? { ...declared, added: true, definedIn }
  made.set(value, tool)
  jsonSchemasOf(tool)
  return tool
}
