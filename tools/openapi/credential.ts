import { isObject } from '../../base/json.ts'
import type { Json } from '../../seams/json.ts'
import type { Security } from './catalog.ts'
import { addPairs, type Draft } from './request.ts'

const hidden = '(hidden)'
const base64Of = (text: string): string => Buffer.from(text).toString('base64')

export function addCredential(draft: Draft, security: Security, token: string): void {
  const { name, scheme } = security
  if (security.in === 'query') addPairs(draft, 'query', [`${encodeURIComponent(name)}=${encodeURIComponent(token)}`])
  else if (security.in === 'cookie') addPairs(draft, 'cookie', [`${name}=${token}`])
  else if (scheme === 'Basic') draft.headers.set(name, `Basic ${base64Of(token)}`)
  else draft.headers.set(name, scheme && !token.includes(' ') ? `${scheme} ${token}` : token)
}

/** Takes a credential out of a text, in each form in which it was sent or a server is likely to echo it. */
export function hideInText(text: string, token: string | undefined): string {
  return token ? text.replace(patternOf(token), hidden) : text
}

function patternOf(token: string): RegExp {
  // The last part is the secret of `user:password` and of `Token abc`.
  const secrets = [token, token.replace(/^[^: ]*[: ]/, '')].filter((it) => it === token || it.length >= 8)
  const forms = secrets.flatMap((secret) => [base64Of(secret), secret])
  return new RegExp(forms.map((form) => [...form].map(spellingsOf).join('')).join('|'), 'g')
}

/** A pattern for one character: as it is, escaped as in JSON, or encoded for a URL any number of times. */
function spellingsOf(character: string): string {
  if (/[a-z\d]/i.test(character)) return character
  const anyCase = (hex: string): string => hex.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`)
  const unit = (character.codePointAt(0) ?? 0).toString(16).padStart(4, '0')
  const encoded = anyCase(Buffer.from(character).toString('hex').replace(/../g, '%(?:25)*$&'))
  const literal = character.replace(/[\\^$.*+?()[\]{}|]/, '\\$&')
  return `(?:${encoded}|\\\\u${anyCase(unit)}|\\\\?${literal})`
}

export function hideInJson(value: Json, token: string | undefined): Json {
  return token ? hideMatches(value, patternOf(token)) : value
}

function hideMatches(value: Json, pattern: RegExp): Json {
  // A quick look at the whole spares the walk for nearly every response.
  if (JSON.stringify(value).search(pattern) < 0) return value
  if (Array.isArray(value)) return value.map((item) => hideMatches(item, pattern))
  if (!isObject(value)) return String(value).replace(pattern, hidden)
  return Object.fromEntries(
    Object.entries(value).map(([key, it]) => [key.replace(pattern, hidden), hideMatches(it ?? null, pattern)]),
  )
}
