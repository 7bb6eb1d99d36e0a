import { distance } from 'fastest-levenshtein'

const squash = (name: string): string => name.toLowerCase().replace(/[-_.\s]/g, '')

const sortedLetters = (text: string): string => [...text].sort().join('')
const isSwap = (a: string, b: string): boolean => distance(a, b) === 2 && sortedLetters(a) === sortedLetters(b)

/** The candidate that `name` is likely a slip for: a typo, another casing, or a longer or shorter form. */
export function nearMiss(name: string, candidates: Iterable<string>): string | undefined {
  const wanted = squash(name)
  return nearest(
    name,
    [...candidates].filter((candidate) => {
      const other = squash(candidate)
      const contained = Math.min(wanted.length, other.length) >= 3 && (wanted.includes(other) || other.includes(wanted))
      return contained || distance(wanted, other) <= Math.ceil(wanted.length / 4)
    }),
  )
}

/**
 * The candidate that `name` is almost certainly a misspelling of: it differs in letter case or separators, by two
 * swapped letters, or by one letter in five. This is stricter than `nearMiss`, because callers refuse such a name.
 */
export function misspelling(name: string, candidates: Iterable<string>): string | undefined {
  const wanted = squash(name)
  const isClose = (candidate: string): boolean => {
    const other = squash(candidate)
    return (
      isSwap(wanted, other) ||
      distance(wanted, other) <= Math.min(2, Math.ceil(Math.min(wanted.length, other.length) / 5))
    )
  }
  return nearest(name, [...candidates].filter(isClose))
}

/** The closest candidate, however far it is. Two swapped letters are a likelier slip than one wrong letter. */
export function nearest(name: string, candidates: Iterable<string>): string | undefined {
  const cost = (candidate: string): number =>
    isSwap(squash(name), squash(candidate)) ? 0.5 : distance(squash(name), squash(candidate))
  return [...candidates].sort((a, b) => cost(a) - cost(b))[0]
}

/** A sentence to append to an error, or nothing. */
export function didYouMean(name: string, candidates: Iterable<string>): string {
  const guess = nearMiss(name, candidates)
  return guess === undefined ? '' : ` Did you mean ${guess}?`
}
