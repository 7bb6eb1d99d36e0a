import { fileURLToPath } from 'node:url'
import { z } from 'zod'
import { displayPath, isHidden, isInside } from '../../../base/paths.ts'
import { brief, compareText, plural } from '../../../base/text.ts'
import { DshError } from '../../../kernel/index.ts'
import type { FileSystem } from '../../../seams/fs.ts'
import type { Call } from '../../../seams/tools.ts'
import { readText } from '../text-files.ts'
import type { Location, Position } from './protocol.ts'

export const target = z.object({
  file_path: z.string().min(1),
  line: z.int().min(1),
  column: z.int().min(1).optional(),
  symbol: z.string().min(1).optional(),
})
export const place = z.object({ path: z.string(), line: z.number(), column: z.number(), text: z.string() })
type Place = z.output<typeof place>

const linesOf = (text: string): string[] => text.split(/\r\n|\r|\n/)

export function positionIn(text: string, { file_path, line, column, symbol }: z.output<typeof target>): Position {
  const refuse = (why: string): never => {
    throw new DshError('lsp-position', why)
  }
  const lines = linesOf(text.replace(/\r?\n$/, ''))
  const source = lines[line - 1] ?? refuse(`${file_path} has ${plural(lines.length, 'line')}, so no line ${line}.`)
  if (column !== undefined) {
    if (column > source.length + 1) refuse(`Line ${line} has ${plural(source.length, 'column')}: ${brief(source, 200)}`)
    return { line: line - 1, character: column - 1 }
  }
  const name = (symbol ?? refuse('Give a column, or the symbol to look for in the line.')).replace(
    /[$()*+.?[\\\]^{|}]/g,
    '\\$&',
  )
  const character = source.search(new RegExp(`(?<![\\p{L}\\p{N}_])${name}(?![\\p{L}\\p{N}_])`, 'u'))
  if (character < 0) refuse(`${symbol} is not in line ${line}: ${brief(source, 200)}`)
  return { line: line - 1, character }
}

export function oneBased({ line, character }: Position): { line: number; column: number } {
  return { line: line + 1, column: character + 1 }
}

/** Leaves out what a search would hide. Only lines in the workspace are quoted, since reading others needs approval. */
export async function visiblePlaces(fs: FileSystem, call: Call, found: Location[]): Promise<Place[]> {
  const places: Place[] = []
  for (const uri of new Set(found.map((location) => location.uri))) {
    const file = await fileAt(fs, call, uri)
    for (const { range } of found.filter((location) => location.uri === uri)) {
      if (file)
        places.push({ path: file.path, ...oneBased(range.start), text: brief(file.lines[range.start.line] ?? '', 200) })
    }
  }
  return places.sort((a, b) => compareText(a.path, b.path) || a.line - b.line || a.column - b.column)
}

async function fileAt(fs: FileSystem, call: Call, uri: string): Promise<{ path: string; lines: string[] } | undefined> {
  if (!uri.startsWith('file:')) return { path: uri, lines: [] }
  const named = fileURLToPath(uri)
  const real = await fs.realPath(named)
  const reader = { tool: call.name, mode: call.agent.mode }
  if ([named, real].some((path) => isHidden(call.agent.ctx, reader, path))) return undefined
  const path = displayPath(fs.root, real)
  const state = isInside(fs.root, real) ? await readText(fs, { real, path }).catch(() => null) : null
  return { path, lines: linesOf(state?.text ?? '') }
}
