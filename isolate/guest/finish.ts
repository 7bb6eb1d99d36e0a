// The global `finish`. It only tells the host, which decides whether the answer reaches the user.
import { encodeJson } from './encode.ts'
import { tell } from './host.ts'
import { isArray, NativeTypeError, quote, tagOf, toText } from './primordials.ts'

/** `expected` names results by identity, because two different commands often have equal results. */
const callNumbers = new WeakMap<object, number>()
const remember = callNumbers.set.bind(callNumbers)
const numberOf = callNumbers.get.bind(callNumbers)

export function rememberCall(result: unknown, n: number): void {
  if (typeof result === 'object' && result !== null) remember(result, n)
}

export function finish(answer: unknown, options?: { expected?: unknown }): void {
  const given = options?.expected ?? []
  const results: unknown[] = isArray(given) ? given : [given]
  let expected = ''
  for (let index = 0; index < results.length; index++) {
    const n = numberOf(results[index] as object)
    if (n !== undefined) expected += expected === '' ? n : `,${n}`
  }
  tell(`["finish",${quote(textOf(answer))},[${expected}]]`)
}

function textOf(answer: unknown): string {
  if (tagOf(answer) === '[object Promise]') throw new NativeTypeError('finish was given a promise. Add await.')
  if (answer === undefined || answer === null || typeof answer === 'function')
    throw new NativeTypeError('finish needs the answer for the user, as a string.')
  return typeof answer === 'object' ? encodeJson(answer, 'answer') : toText(answer)
}
