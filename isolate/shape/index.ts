import type { File } from '@babel/types'
import MagicString from 'magic-string'
import type { ProgramError } from '../../seams/code-runtime.ts'
import { returnValue } from './entry.ts'
import { blank, lineAt, removeOddLineBreaks } from './lines.ts'
import { removeModuleSyntax } from './modules.ts'
import { describeSyntaxError, parseScript, parseSubmitted } from './parse.ts'

export interface Mistake {
  line: number
  message: string
}

export interface Shaped {
  /**
   * TypeScript: one expression, `(async () => {` BODY `\n})`. Line N of the submitted text is still line N, and
   * lines end only in LF or CRLF, so that every tool counts them alike.
   */
  source: string
  /** The tree of `source`. It is shared between callers: do not change it. */
  ast: File
  /** Imports, which are blanked out of `source`. A program that has any must not run. */
  mistakes: Mistake[]
  /** The names that those imports would have bound. */
  imported: string[]
}

type Shaping = Shaped | { error: ProgramError }

const RECENT_PROGRAMS = 4
const recent = new Map<string, Shaping>()

/** Turns whatever shape a program came in into one function. Remembers the last few, so check and run parse once. */
export function shapeProgram(code: string): Shaping {
  const shaping = recent.get(code) ?? shape(code)
  recent.delete(code)
  recent.set(code, shaping)
  for (const oldest of recent.keys()) if (recent.size > RECENT_PROGRAMS) recent.delete(oldest)
  return shaping
}

function shape(code: string): Shaping {
  let text = unwrap(code)
  try {
    text = removeOddLineBreaks(text)
    const { program } = parseSubmitted(text)
    const edit = new MagicString(text)
    const { statements, defaultExport, imports, imported } = removeModuleSyntax(program, edit)
    returnValue(program, statements, defaultExport, edit)
    const mistakes = imports.map(({ offset, message }) => ({ line: lineAt(text, offset), message }))
    text = `(async () => {${edit.toString()}\n})`
    return { source: text, ast: parseScript(text), mistakes, imported }
  } catch (error) {
    return { error: describeSyntaxError(error, text, code) }
  }
}

/** Blanks what surrounds the code: a byte order mark, one Markdown fence, a hashbang. Offsets stay as they are. */
function unwrap(code: string): string {
  let text = code.replace(/^\uFEFF/, ' ')
  const fence = /^\s*(`{3,}|~{3,})(?:[ \t]*[\w+-]*[ \t]*(?=[\r\n]))?/.exec(text)
  if (fence) {
    const body = text.slice(fence[0].length).trimEnd()
    const marks = fence[1] as string
    text = blank(fence[0]) + (body.endsWith(marks) ? body.slice(0, -marks.length) : body)
  }
  return text.replace(/^\s*#!.*/, blank)
}
