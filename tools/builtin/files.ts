import { z } from 'zod'
import { DshError, definePlugin } from '../../kernel/index.ts'
import type { FileSystem } from '../../seams/fs.ts'
import type { Call, Tool } from '../../seams/tools.ts'
import { replace } from './replace.ts'
import { knowledge, type Located, locate, missing, readText, remember, rewrite, type TextState } from './text-files.ts'

const bom = '\uFEFF'
const file_path = z.string().min(1)

const readInput = z.object({ file_path, offset: z.int().min(0).optional(), limit: z.int().min(0).optional() })
const readOutput = z.object({ path: z.string(), content: z.string(), totalLines: z.number() })

export default definePlugin({
  name: 'file-tools',
  inject: ['tools', 'fs'],
  apply(ctx) {
    const { fs } = ctx
    ctx.tools.register(ctx, readTool(fs))
    ctx.tools.register(ctx, {
      name: 'write',
      description: 'Creates or replaces a file, and its folders.',
      input: z.object({ file_path, content: z.string() }),
      output: z.object({ path: z.string(), created: z.boolean() }),
      render: ({ path, created }) => `${created ? 'Created' : 'Wrote'} ${path}.`,
      ...writer(fs, ({ content }: { file_path: string; content: string }, before, file, call) => ({
        text: overwritten(fs, call, file, before, content),
        value: { path: file.path, created: !before },
      })),
    })
    ctx.tools.register(ctx, {
      name: 'edit',
      description: 'Replaces exact text, which must occur once unless replace_all is set.',
      input: z.object({
        file_path,
        old_string: z.string(),
        new_string: z.string(),
        replace_all: z.boolean().optional(),
      }),
      output: z.object({ path: z.string(), replacements: z.number() }),
      render: ({ path, replacements }) => `Replaced ${replacements} in ${path}.`,
      ...writer(fs, (edit: { file_path: string } & Parameters<typeof replace>[2], before, file) => {
        const { text, replacements } = replace((before ?? missing(file)).text, file.path, edit)
        return { text, value: { path: file.path, replacements } }
      }),
    })
  },
})

export function readTool(fs: FileSystem): Tool<typeof readInput, typeof readOutput> {
  return {
    name: 'read',
    description: 'Whole file unless offset (a line, from 1) or limit is given.',
    input: readInput,
    output: readOutput,
    readOnly: true,
    access: (args) => ({ read: args.file_path }),
    render: ({ content }) => content || '(empty)',
    async run({ file_path, offset = 1, limit }, { call }) {
      const file = await locate(fs, call, file_path)
      const { text } = (await readText(fs, file)) ?? missing(file)
      remember(fs, call, file, text)
      return { path: file.path, ...someLines(text.startsWith(bom) ? text.slice(1) : text, Math.max(offset, 1), limit) }
    },
  }
}

function someLines(text: string, first: number, count = Infinity): { content: string; totalLines: number } {
  let from = text.length
  let to = text.length
  let totalLines = 0
  for (let start = 0; start < text.length; start = text.indexOf('\n', start) + 1 || text.length) {
    totalLines++
    if (totalLines === first) from = start
    if (totalLines === first + count) to = start
  }
  return { content: text.slice(from, to), totalLines }
}

export function overwritten(
  fs: FileSystem,
  call: Call,
  file: Located,
  before: TextState | null,
  content: string,
): string {
  const known = before && !call.earlier?.changes[0] ? knowledge(fs, call, file, before.text) : 'unread'
  if (known === 'stale') {
    throw new DshError(
      'file-stale',
      `${file.path} has changed on disk since it was read. Read it again before you overwrite it.`,
    )
  }
  // `read` hid the mark, so the program could not have kept it.
  return known === 'current' && before?.text.startsWith(bom) && !content.startsWith(bom) ? bom + content : content
}

/** All that a tool needs which turns one text of a file into another. */
export function writer<Args extends { file_path: string }, Value>(
  fs: FileSystem,
  plan: (args: Args, before: TextState | null, file: Located, call: Call) => { text: string; value: Value },
) {
  return {
    access: (args: Args) => ({ write: args.file_path }),
    async run(args: Args, { call }: { call: Call }): Promise<Value> {
      const file = await locate(fs, call, args.file_path)
      return (await rewrite(fs, call, file, (before) => plan(args, before, file, call))).value
    },
    async preview(args: Args, call: Call): Promise<string> {
      const file = await locate(fs, call, args.file_path)
      const before = await readText(fs, file)
      const { diffOf } = await import('../../base/diff.ts')
      return diffOf({ path: file.path, before, after: { text: plan(args, before, file, call).text } })
    },
    async recover(args: Args, call: Call): Promise<{ value: Value } | 'again' | undefined> {
      const change = call.earlier?.changes.at(-1)
      if (!change) return 'again'
      const file = await locate(fs, call, args.file_path)
      const now = (await readText(fs, file))?.text
      if (now === undefined || now !== change.after?.text) return now === change.before?.text ? 'again' : undefined
      if (knowledge(fs, call, file, change.before?.text ?? '') === 'current') remember(fs, call, file, now)
      return { value: plan(args, change.before as TextState | null, file, call).value }
    },
  }
}
