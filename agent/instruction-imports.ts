import { posix } from 'node:path'
import { expandHome } from '../base/paths.ts'

export interface Import {
  path: string
  /** False for what may well be a mention of a person or a package, such as `@alice` or `@types/node`. */
  isSurelyPath: boolean
}

const fencedCode = /^[ \t]*(`{3,}|~{3,})[^\n]*\n[\s\S]*?(?:^[ \t]*\1|(?![\s\S]))/gm
const inlineCode = /(?<!`)(`+)(?!`)[^\n]*?(?<!`)\1(?!`)/g
const comment = /<!--.*?-->/gs
/** The `@` must begin a word, which that of an e-mail address does not. A space in the path is written `\ `. */
const mention = /(?<=^|[\s(*])@((?:\\ |\S)+)/g

/** The files that a text in `folder` imports with `@path`. Code and comments are left alone. */
export function findImports(text: string, folder: string, home: string): Import[] {
  const prose = text.replace(fencedCode, '').replace(inlineCode, ' ').replace(comment, ' ')
  return [...prose.matchAll(mention)].flatMap(([, written = '']) => {
    if (written.length > 1000) return []
    // A formatter escapes underscores, and Windows separates folders with backslashes.
    const given = written
      .replaceAll('\\ ', ' ')
      .replaceAll('\\_', '_')
      .replaceAll('\\', '/')
      .replace(/[#。，；].*|[.,;:!?)*、：）]+$/, '')
    if (given === '') return []
    return { path: posix.resolve(folder, expandHome(given, home)), isSurelyPath: /^(\.\.?|~)\/|\.md$/i.test(given) }
  })
}
