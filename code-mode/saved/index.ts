import { createHash } from 'node:crypto'
import { basename, join } from 'node:path'
import { z } from 'zod'
import { writePrivate } from '../../base/atomic-write.ts'
import { stampOf } from '../../base/file-stamp.ts'
import { trustedFolders } from '../../base/projects.ts'
import { privateFolder } from '../../base/sessions.ts'
import { cutMiddle, lineOf } from '../../base/text.ts'
import { DshError, definePlugin, type Injected, messageOf } from '../../kernel/index.ts'
import type { Json } from '../../seams/json.ts'
import type { Call, Tool } from '../../seams/tools.ts'
import { schemaFault } from '../../tools/core/json-schema.ts'
import { ToolFolders } from '../../tools/core/tool-folders.ts'
import { checkProgram } from '../check.ts'
import { runProgram } from '../live.ts'
import { formatSaved, header, readSaved, type SavedProgram } from './file.ts'

type Needs = Injected<'tools' | 'codeRuntime' | 'environment' | 'prompt'>

export default definePlugin({
  name: 'saved-programs',
  inject: ['tools', 'codeRuntime', 'environment', 'prompt'],
  apply(ctx) {
    const { cwd, home, privateSession } = ctx.environment
    // What the agent saves stays with its workspace, so that one repository cannot plant a tool in another.
    const workspace = `${basename(cwd)}-${createHash('sha256').update(cwd).digest('hex').slice(0, 8)}`
    const own = privateSession
      ? join(privateFolder(home, privateSession), 'programs')
      : join(home, 'programs', workspace)
    const known = new Map<string, { stamp: string; tool: Tool }>()
    const folders = new ToolFolders(
      ctx,
      'saved programs',
      [
        join(home, 'programs'),
        ...trustedFolders(ctx.environment).map((folder) => join(folder, '.dsh', 'programs')),
        own,
      ],
      {
        async load(file, problems) {
          const stamp = stampOf(file)
          try {
            if (known.get(file)?.stamp !== stamp)
              known.set(file, { stamp, tool: toolOf(ctx, basename(file).replace(/\.\w+$/, ''), await readSaved(file)) })
          } catch (error) {
            problems.push(messageOf(error))
          }
          const tool = known.get(file)?.tool
          return tool ? [tool] : []
        },
        forget: (file) => void known.delete(file),
      },
    )

    ctx.tools.register(ctx, {
      name: 'save_tool',
      description:
        'Saves a tool for this and later sessions. input and output are JSON Schemas; code is an async TypeScript body that can use `args` and `tools`.',
      input: header.extend({
        name: z.string().regex(/^[A-Za-z][\w-]{0,63}$/, 'expected a letter, then letters, digits, _ or -'),
        code: z.string(),
      }),
      output: z.object({ name: z.string(), path: z.string() }),
      async run({ name, ...program }, { call }) {
        const rival = ctx.tools
          .list(call.agent)
          .find((tool) => !tool.givesWay && (tool.namespace ?? tool.name) === name)
        const path = join(own, `${name}.ts`)
        if (rival && rival !== known.get(path)?.tool)
          throw new DshError('tool-taken', `The name ${name} is taken. Choose another.`)
        for (const part of ['input', 'output'] as const) {
          const fault = program[part] && (await schemaFault(program[part]))
          if (fault)
            throw new DshError(
              'invalid-arguments',
              `${part} is not a JSON Schema, such as { type: "object", properties: { path: { type: "string" } } }: ${fault}`,
            )
        }
        await assertChecks(
          ctx,
          call,
          [
            ...ctx.tools.list(call.agent).filter((tool) => (tool.namespace ?? tool.name) !== name),
            toolOf(ctx, name, program),
          ],
          program,
        )
        writePrivate(path, await formatSaved(program))
        await folders.refresh()
        return { name, path }
      },
    })
  },
})

async function assertChecks(
  ctx: Needs,
  call: Call,
  tools: readonly Tool[],
  { code, input }: SavedProgram,
): Promise<void> {
  const error = await checkProgram(ctx.codeRuntime, call, code, await ctx.tools.declare(tools, input))
  if (error) throw new DshError('program-refused', `The program was refused (${error.kind} error).\n${error.message}`)
}

function toolOf(ctx: Needs, name: string, program: SavedProgram): Tool {
  const { description, input, output, code } = program
  // The file may have been edited, and the tools that it calls may have changed, since it was saved.
  const checked = new WeakSet<readonly Tool[]>()
  return {
    name,
    description,
    input,
    output,
    composite: true,
    added: true,
    async run(args: Json, { call }) {
      if (!call.earlier?.program && !checked.has(call.tools)) await assertChecks(ctx, call, call.tools, program)
      checked.add(call.tools)
      const { value, error, logs, finish } = await runProgram(ctx, call, code, { args })
      if (logs.length > 0) call.notes.push(`${name} printed: ${cutMiddle(logs.join('\n'), 2000, () => '…')}`)
      // Only the program that the model wrote can end the turn. A saved one hands its answer to its caller.
      if (!error) return value ?? finish?.answer
      const place = error.line ? ` at its line ${error.line} (${lineOf(call.source ?? code, error.line)})` : ''
      throw new DshError(`program-${error.kind}`, `${name} failed${place}: ${error.message}`)
    },
  }
}
