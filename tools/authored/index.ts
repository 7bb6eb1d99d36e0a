import { join } from 'node:path'
import { assertTool } from '../../base/define-tool.ts'
import { trustedFolders } from '../../base/projects.ts'
import { definePlugin } from '../../kernel/index.ts'
import type { Tool } from '../../seams/tools.ts'
import { jsonSchemasOf } from '../core/schema.ts'
import { ToolFolders } from '../core/tool-folders.ts'

export default definePlugin({
  name: 'authored-tools',
  inject: ['tools', 'modules', 'environment', 'prompt'],
  apply(ctx) {
    const { modules } = ctx
    const projects = trustedFolders(ctx.environment).map((folder) => join(folder, '.dsh', 'tools'))
    /** Whether each file has held a tool. One that has must go on doing so: an editor may save it empty for a moment. */
    const isTool = new Map<string, boolean>()
    new ToolFolders(ctx, 'tool files', [join(ctx.environment.home, 'tools'), ...projects], {
      async load(file, problems) {
        const check = (value: unknown): Tool | null =>
          value === undefined && !isTool.get(file) ? null : toolOf(value, file)
        const tool = await modules.load(file, check).catch(() => undefined)
        const problem = modules.problems.get(file)
        if (problem) problems.push(problem)
        if (tool !== undefined) isTool.set(file, tool !== null)
        return tool ?? undefined
      },
      forget(file) {
        modules.forget(file)
        isTool.delete(file)
      },
      // A file that exports no tool is fine if another imports it.
      review: () =>
        [...isTool]
          .filter(([file, holds]) => !holds && modules.inputs.filter((input) => input === file).length < 2)
          .map(([file]) => `${file} has no default export. Write: export default defineTool({ ... })`),
    })
  },
})

const made = new WeakMap<object, Tool>()

/** Takes only what an author may declare. */
function toolOf(value: unknown, file: string): Tool {
  assertTool(value, `The default export of ${file}`)
  const { name, description, input, output, readOnly, overlap } = value
  const run: Tool['run'] = (args, context) => value.run(args, context)
  const tool = made.get(value) ?? { name, description, input, output, readOnly, overlap, run, added: true }
  made.set(value, tool)
  jsonSchemasOf(tool)
  return tool
}
