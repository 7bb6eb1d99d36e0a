import { join } from 'node:path'
import { assertTool } from '../../base/define-tool.ts'
import { describeError, placeInModule } from '../../base/error-report.ts'
import { displayPath } from '../../base/paths.ts'
import { trustedFolders } from '../../base/projects.ts'
import { claimStrayErrors, ownStrayErrors } from '../../base/stray-errors.ts'
import { definePlugin } from '../../kernel/index.ts'
import type { Tool } from '../../seams/tools.ts'
import { ToolFolders } from '../core/tool-folders.ts'
import { exportedTools } from './exports.ts'

const exportsNoTool = (file: string): string => `${file} exports no tool. Write: export default defineTool({ ... })`

export default definePlugin({
  name: 'authored-tools',
  inject: ['tools', 'modules', 'environment', 'prompt'],
  apply(ctx) {
    const { modules } = ctx
    const { cwd, home } = ctx.environment
    const projects = trustedFolders(ctx.environment).map((folder) => join(folder, '.dsh', 'tools'))
    /** Whether each file has held a tool. One that has must go on doing so: an editor may save it empty for a moment. */
    const holdsTools = new Map<string, boolean>()
    const isImported = (file: string): boolean => modules.inputs.filter((input) => input === file).length > 1

    let lastStray: string | undefined
    function reportStray(error: unknown, place: string): void {
      const text = `Nothing handled an error in a tool or plugin file: ${describeError(error, place)}`
      if (text !== lastStray) ctx.emit('warning', text)
      lastStray = text
    }
    // A listener runs as part of whatever emitted its event, so only the stack tells whose it is.
    ctx.effect(() =>
      claimStrayErrors((error) => {
        const place = placeInModule(error)
        if (place) reportStray(error, place)
        return place !== undefined
      }),
    )

    new ToolFolders(ctx, 'tool files', [join(home, 'tools'), ...projects], {
      inSubfolders: /\.tool\.m?[jt]s$/,
      async load(file, problems) {
        function check(main: unknown, exports: Record<string, unknown>): Tool[] {
          const tools = exportedTools(exports, file)
          if (tools.length === 0 && holdsTools.get(file)) assertTool(main, `The default export of ${file}`)
          return tools
        }
        const tools = await ownStrayErrors(
          (error) => reportStray(error, placeInModule(error) ?? displayPath(cwd, file)),
          () => modules.load(file, check).catch(() => undefined),
        )
        const problem = modules.problems.get(file)
        if (problem) problems.push(problem)
        if (tools) holdsTools.set(file, tools.length > 0)
        return tools ?? []
      },
      forget(file) {
        modules.forget(file)
        holdsTools.delete(file)
      },
      isImported,
      // A file that exports no tool is fine if another imports it.
      review: () => [...holdsTools].flatMap(([file, holds]) => (holds || isImported(file) ? [] : exportsNoTool(file))),
    })
  },
})
