import { z } from 'zod'
import { displayPath } from '../../../base/paths.ts'
import { compareText, plural } from '../../../base/text.ts'
import { DshError } from '../../../kernel/index.ts'
import type { FileSystem } from '../../../seams/fs.ts'
import type { Tool } from '../../../seams/tools.ts'
import { overwritten, writer } from '../file-writer.ts'
import { readTool } from '../files.ts'
import { replace } from '../replace.ts'
import { locate, missing } from '../text-files.ts'

const input = z.object({
  command: z.enum(['view', 'create', 'str_replace', 'insert']),
  path: z.string().min(1),
  view_range: z.array(z.int()).length(2).optional().describe('view: first and last line, from 1; -1 is the end'),
  file_text: z.string().optional().describe('create: the whole text'),
  old_str: z.string().optional().describe('str_replace: exact text, which must occur once'),
  new_str: z.string().optional().describe('str_replace or insert: the new text'),
  insert_line: z.int().min(0).optional().describe('insert: the line to insert after; 0 is the start'),
  insert_text: z.string().optional().describe('insert: the same as new_str'),
})
const output = z.string()
type Args = z.output<typeof input>
type Editor = Tool<typeof input, typeof output>

export function editorTool(fs: FileSystem): Editor {
  const writing = writer(fs, async (args: Args & { file_path: string }, before, file, call) => {
    if (args.command === 'create') {
      const text = overwritten(fs, call, file, before, args.file_text ?? lacks(args, 'file_text'))
      return { text, value: `${before ? 'Wrote' : 'Created'} ${file.path}.` }
    }
    const edit = args.command === 'insert' ? inserted : replaced
    return { text: edit((before ?? (await missing(fs, file))).text, file.path, args), value: `Edited ${file.path}.` }
  })
  const named = (args: Args): Args & { file_path: string } => ({ ...args, file_path: args.path })
  return {
    name: 'str_replace_editor',
    description: 'Views a file with line numbers, or a folder two levels deep. Creates and edits files.',
    input,
    output,
    access: ({ command, path }) => (command === 'view' ? { read: path, harmless: true } : { write: path }),
    preview: async (args, call) => (args.command === 'view' ? '' : writing.preview(named(args), call)),
    recover: (args, call) => writing.recover(named(args), call),
    run: (args, context) => (args.command === 'view' ? view(fs, args, context) : writing.run(named(args), context)),
  }
}

function lacks({ command }: Args, name: string): never {
  throw new DshError('editor-arguments', `The command ${command} needs ${name}.`)
}

async function view(fs: FileSystem, args: Args, context: Parameters<Editor['run']>[1]): Promise<string> {
  const { real, path } = await locate(fs, context.call, args.path)
  if ((await fs.stat(real))?.kind === 'folder') {
    const entries = (await fs.list(real, context.signal)).map((file) =>
      displayPath(real, file).replace(/^([^/]+\/[^/]+\/).*/s, '$1'),
    )
    return [...new Set(entries)].sort(compareText).join('\n') || '(empty)'
  }
  const [first = 1, last = -1] = args.view_range ?? []
  const limit = last === -1 ? undefined : last - first + 1
  const { content, totalLines } = await readTool(fs).run({ file_path: args.path, offset: first, limit }, context)
  if (first < 1 || first > Math.max(totalLines, 1) || (last !== -1 && last < first)) {
    throw new DshError(
      'editor-arguments',
      `view_range [${first}, ${last}] does not fit ${path}, which has ${plural(totalLines, 'line')}.`,
    )
  }
  if (content === '') return '(empty)'
  const lines = content.replace(/\r?\n$/, '').split(/\r?\n/)
  return lines.map((line, index) => `${String(first + index).padStart(6)}\t${line}`).join('\n')
}

function replaced(text: string, path: string, args: Args): string {
  const edit = { old_string: args.old_str || lacks(args, 'old_str'), new_string: args.new_str ?? '' }
  try {
    return replace(text, path, edit).text
  } catch (error) {
    if (!(error instanceof DshError)) throw error
    // The message names the arguments of `edit`.
    throw new DshError(
      error.code,
      error.message.replace('old_string', 'old_str').replace(/, or set replace_all\.$/, '.'),
    )
  }
}

function inserted(text: string, path: string, args: Args): string {
  const after = args.insert_line ?? lacks(args, 'insert_line')
  const added = args.insert_text ?? args.new_str ?? lacks(args, 'new_str')
  const bom = text.startsWith('\uFEFF') ? '\uFEFF' : ''
  const lines = text.slice(bom.length).match(/[^\n]*\n|[^\n]+/g) ?? []
  if (after > lines.length) {
    throw new DshError(
      'editor-arguments',
      `insert_line is ${after}, and ${path} has ${plural(lines.length, 'line')}. Use 0 to ${lines.length}.`,
    )
  }
  const ending = /\r?\n/.exec(text)?.[0] ?? '\n'
  const block = added.replace(/\r?\n$/, '').replace(/\r?\n/g, ending)
  const head = lines.slice(0, after).join('')
  const middle = head === '' || head.endsWith('\n') ? block + ending : ending + block
  return bom + head + middle + lines.slice(after).join('')
}
