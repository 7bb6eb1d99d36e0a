const plainName = /^[\p{L}\p{M}\p{N}_.@+:/-]+$/u
const maxNameChars = 60

/** A name that could be read as anything more than a name is put in quotes, on one line. */
export function showName(name: string): string {
  const short = name.length > maxNameChars ? `${name.slice(0, maxNameChars).toWellFormed()}…` : name
  if (plainName.test(short)) return short
  return JSON.stringify(short).replace(
    /[\p{C}\p{Zl}\p{Zp}]/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`,
  )
}

/** On the high side even for names that are not words: a token for each byte, and less only for small letters. */
export function estimateTokens(text: string): number {
  return Buffer.byteLength(text) - (text.match(/[a-z]/g)?.length ?? 0) * 0.3
}

/** As many of the names as fit in that many tokens, in their order. */
export function listNames(names: Iterable<string>, tokens: number): string {
  const shown: string[] = []
  let left = tokens
  for (const name of names) {
    left -= estimateTokens(` ${showName(name)}`)
    if (left < 0) return [...shown, '…'].join(' ')
    shown.push(showName(name))
  }
  return shown.join(' ')
}
