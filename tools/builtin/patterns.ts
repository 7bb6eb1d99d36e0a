// Glob patterns, read as the person who wrote them meant. `app/(auth)/[id]/*.tsx` is a glob to a library, which takes
// the brackets for syntax, and a plain path to anybody who knows the project. A file matches if it fits either reading.
import { posix } from 'node:path'
import picomatch from 'picomatch'

const maxAmbiguousSegments = 5
const maxAlternatives = 64

export function pathMatcher(pattern: string, { anyCase = false } = {}): (path: string) => boolean {
  const isNegated = /^!(?!\()/.test(pattern)
  const written = (isNegated ? pattern.slice(1) : pattern).normalize()
  const readings = [...new Set([written, ...looseForms(written)])].flatMap(readingsOf)
  const matches = picomatch(readings, { dot: true, nocase: anyCase })
  return (path) => matches(path.normalize()) !== isNegated
}

/** What `*.{ts, tsx}`, `*.{ts}`, `*.ts,*.tsx` and `src//a.ts` are meant as, although no glob library reads them so. */
function looseForms(pattern: string): string[] {
  const tidy = posix
    .normalize(pattern || '.')
    .replace(/\{[^{}]*\}/g, (choices) => choices.replace(/\s*,\s*/g, ','))
    .replace(/(?<=\*\.)\{(\w+)\}/g, '$1')
  const listed = tidy.split(/[,\s]+(?![^{]*\})/)
  return listed.every((one) => /\*\.[\w.{},]+$/.test(one)) ? listed : [tidy]
}

function readingsOf(pattern: string): string[] {
  let readings = ['']
  for (const [index, segment] of pattern.split('/').entries()) {
    const literal = segment.replace(/(?<!\\)(?:[()[\]+@!|]|\{+(?=[^{},]*\}))/g, (syntax) =>
      syntax.replace(/./g, '\\$&'),
    )
    const isAmbiguous = literal !== segment && readings.length < 2 ** maxAmbiguousSegments
    const forms = isAmbiguous ? [segment, literal] : [literal]
    readings = readings.flatMap((start) => forms.map((form) => (index === 0 ? form : `${start}/${form}`)))
  }
  return readings.filter((reading) => reading !== '')
}

/** `{src,dist}/*.js` gives `src/*.js` and `dist/*.js`. */
export function alternativesOf(pattern: string): string[] {
  let alternatives = [pattern]
  for (;;) {
    const next = alternatives.flatMap((one) => {
      const [whole, choices = ''] = /\{([^{}]*,[^{}]*)\}/.exec(one) ?? []
      return whole ? choices.split(',').map((choice) => one.replace(whole, () => choice)) : one
    })
    if (next.length === alternatives.length || next.length > maxAlternatives) return alternatives
    alternatives = next
  }
}

/** The segments that name one file or folder, and the folder that those at the start lead to. */
export function namesIn(pattern: string): { names: string[]; folder: string } {
  const segments = pattern.split('/').filter((segment) => segment !== '.' && segment !== '')
  const isName = (segment: string): boolean => !/[*?]|^!|^\.\.$/.test(segment)
  const unescaped = (segment: string): string => segment.replace(/\\(.)/g, '$1')
  const firstWild = segments.findIndex((segment) => !isName(segment))
  return {
    names: segments.filter(isName).map(unescaped),
    folder: segments.slice(0, firstWild).map(unescaped).join('/'),
  }
}
