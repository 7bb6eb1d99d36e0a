import { bytesOf } from '../../base/file-state.ts'
import { DshError } from '../../kernel/index.ts'
import type { FileSystem } from '../../seams/fs.ts'
import type { Call } from '../../seams/tools.ts'
import { encodingNamed } from './encodings.ts'
import {
  changeFile,
  knowledge,
  type Located,
  locate,
  readBytes,
  remember,
  type TextFile,
  withFileLock,
} from './text-files.ts'
import { addNotesOnWrite } from './write-notes.ts'

export const bom = '\uFEFF'

interface FileArgs {
  file_path: string
  encoding?: string
}

type Planned<Value> = { text: string; value: Value }
type Plan<Args, Value> = (args: Args, before: TextFile | null, file: Located, call: Call) => Promise<Planned<Value>>

/** The text to write over a file. Throws if the agent would overwrite something that it has not seen. */
export function overwritten(
  fs: FileSystem,
  call: Call,
  file: Located,
  before: TextFile | null,
  content: string,
): string {
  const known = before && !call.earlier?.changes[0] ? knowledge(fs, call, file, before.bytes) : 'unread'
  if (known === 'stale') {
    throw new DshError(
      'file-stale',
      `${file.path} has changed on disk since it was read. Read it again before you overwrite it.`,
    )
  }
  // `read` hid the mark, so the program could not have kept it.
  return known === 'current' && before?.text.startsWith(bom) && !content.startsWith(bom) ? bom + content : content
}

/**
 * All that a tool needs which turns one text of a file into another. A tool that `replacesAll` does not use the old
 * text, so with an encoding named it may convert a file from any other.
 */
export function writer<Args extends FileArgs, Value>(fs: FileSystem, plan: Plan<Args, Value>, replacesAll = false) {
  async function planFor(args: Args, found: Omit<TextFile, 'text'> | null, file: Located, call: Call) {
    const encoding = await encodingNamed(args.encoding)
    const decode = (bytes: Buffer): string => {
      try {
        return encoding.decode(bytes, file.path)
      } catch (error) {
        if (replacesAll && args.encoding !== undefined) return ''
        throw error
      }
    }
    const before = found && { ...found, text: decode(found.bytes) }
    const { text, value } = await plan(args, before, file, call)
    return { before, text, value, bytes: encoding.encode(text, file.path) }
  }

  return {
    logsItsWrite: true,
    access: (args: Args) => ({ write: args.file_path }),
    async run(args: Args, { call }: { call: Call }): Promise<Value> {
      const file = await locate(fs, call, args.file_path)
      return withFileLock(file, async () => {
        const { before, text, value, bytes } = await planFor(args, await readBytes(fs, file), file, call)
        if (before?.bytes.equals(bytes)) return value
        await changeFile(fs, call, file, before, bytes)
        if (before) await addNotesOnWrite(call, file.path, before.text, text)
        return value
      })
    },
    async preview(args: Args, call: Call): Promise<string> {
      const file = await locate(fs, call, args.file_path)
      const { before, text } = await planFor(args, await readBytes(fs, file), file, call)
      const { diffOf } = await import('../../base/diff.ts')
      return diffOf({ path: file.path, before: before && { text: before.text }, after: { text } })
    },
    async recover(args: Args, call: Call): Promise<{ value: Value } | 'again' | undefined> {
      // Changes under the file's other names are logged after the tool's own.
      const changes = call.earlier?.changes ?? []
      const change = changes.findLast(({ path }) => path === changes[0]?.path)
      if (!change?.after) return 'again'
      const file = await locate(fs, call, args.file_path)
      const now = (await readBytes(fs, file))?.bytes
      const old = change.before && bytesOf(change.before)
      if (!now?.equals(bytesOf(change.after)))
        return (now && old ? now.equals(old) : !now && !old) ? 'again' : undefined
      if (knowledge(fs, call, file, old ?? Buffer.of()) === 'current') remember(fs, call, file, now)
      return { value: (await planFor(args, old && { bytes: old }, file, call)).value }
    },
  }
}
