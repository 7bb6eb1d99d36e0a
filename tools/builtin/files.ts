import { z } from 'zod'
import { definePlugin } from '../../kernel/index.ts'
import type { FileSystem } from '../../seams/fs.ts'
import type { Tool } from '../../seams/tools.ts'
import { encodingNamed } from './encodings.ts'
import { bom, overwritten, writer } from './file-writer.ts'
import { isPdf, pdfText } from './pdf.ts'
import { replace } from './replace.ts'
import { locate, missing, readBytes, remember } from './text-files.ts'

const file_path = z.string().min(1)
const encoding = z.string().optional()

const readInput = z.object({ file_path, offset: z.int().min(0).optional(), limit: z.int().min(0).optional(), encoding })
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
      input: z.object({ file_path, content: z.string(), encoding }),
      output: z.object({ path: z.string(), created: z.boolean() }),
      render: ({ path, created }) => `${created ? 'Created' : 'Wrote'} ${path}.`,
      ...writer(
        fs,
        async ({ content }: { file_path: string; content: string }, before, file, call) => ({
          text: overwritten(fs, call, file, before, content),
          value: { path: file.path, created: !before },
        }),
        true,
      ),
    })
    ctx.tools.register(ctx, {
      name: 'edit',
      description: 'Replaces exact text, which must occur once unless replace_all is set.',
      input: z.object({
        file_path,
        old_string: z.string(),
        new_string: z.string(),
        replace_all: z.boolean().optional(),
        encoding,
      }),
      output: z.object({ path: z.string(), replacements: z.number() }),
      render: ({ path, replacements }) => `Replaced ${replacements} in ${path}.`,
      ...writer(fs, async (edit: { file_path: string } & Parameters<typeof replace>[2], before, file) => {
        const { text, replacements } = replace((before ?? (await missing(fs, file))).text, file.path, edit)
        return { text, value: { path: file.path, replacements } }
      }),
    })
  },
})

export function readTool(fs: FileSystem): Tool<typeof readInput, typeof readOutput> {
  return {
    name: 'read',
    description: 'Whole file unless offset (a line, from 1) or limit is given. A PDF gives its text.',
    input: readInput,
    output: readOutput,
    readOnly: true,
    access: (args) => ({ read: args.file_path }),
    render: ({ content }) => content || '(empty)',
    async run({ file_path, offset = 1, limit, encoding }, { call, signal }) {
      const file = await locate(fs, call, file_path)
      const { bytes } = (await readBytes(fs, file)) ?? (await missing(fs, file))
      const text =
        isPdf(bytes) && encoding === undefined
          ? await pdfText(bytes, file.path, signal)
          : (await encodingNamed(encoding)).decode(bytes, file.path)
      remember(fs, call, file, bytes)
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
