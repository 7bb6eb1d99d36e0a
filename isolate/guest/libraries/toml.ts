// A bundle of its own, loaded when a program first uses `TOML`.
import { stringify as print, parse as read, TomlDate, TomlError } from 'smol-toml'
import { malformed, textToParse } from './text.ts'

function parse(text: string): unknown {
  try {
    return withPrototypes(read(textToParse('TOML', text), { integersAsBigInt: 'asNeeded' }))
  } catch (error) {
    if (!(error instanceof TomlError)) throw error
    throw malformed('TOML', error.line, error.message.replace('Invalid TOML document: ', '').trimEnd())
  }
}

/** The library's tables have no prototype. Programs expect objects like those of `JSON.parse`. */
function withPrototypes(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value
  for (const member of Object.values(value)) withPrototypes(member)
  return Object.getPrototypeOf(value) === null ? Object.setPrototypeOf(value, Object.prototype) : value
}

export const TOML = { parse, stringify: (table: object): string => print(table) }

// A variable that holds one of the library's dates can last. lasting/kinds.ts knows them by this mark.
Object.defineProperty(TomlDate.prototype, Symbol.for('dsh.TomlDate'), { value: true })

export { TomlDate }
