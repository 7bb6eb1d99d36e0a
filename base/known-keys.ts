import { DshError } from '../kernel/index.ts'
import { misspelling } from './nearest.ts'

/**
 * Checks the keys of an object that a user passed to dsh, such as the options of `boot`.
 *
 * A misspelt key is an error, because the setting that was meant would not apply: `mdoe: 'read-only'` would leave
 * write access on. Any other unknown key may be the user's own data, so it only gets one of the warnings returned.
 */
export function checkKeys(value: object, known: readonly string[], subject: string, errorCode: string): string[] {
  const unknown = Object.keys(value).filter((key) => !known.includes(key))
  return unknown.map((key) => {
    const meant = misspelling(key, known)
    if (meant) throw new DshError(errorCode, `${subject} has the unknown key ${key}. Did you mean ${meant}?`)
    return `${subject} has the unknown key ${key}, which dsh ignores.`
  })
}

/** Refuses a switch that is neither true nor false. The text 'false', for one, would count as true. */
export function assertSwitches(value: object, keys: readonly string[], subject: string, errorCode: string): void {
  for (const key of keys) {
    const given: unknown = Reflect.get(value, key)
    if (given && given !== true)
      throw new DshError(errorCode, `${subject} has a ${key} of type ${typeof given}. Expected true or false.`)
  }
}
