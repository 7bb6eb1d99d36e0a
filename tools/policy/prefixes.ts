// An approval can be kept for the first words of a command, such as `npm install`.
import { posix } from 'node:path'
import { parseScript, wrappers } from './commands.ts'

/** After one of these words comes the name of what is run, which belongs to the prefix. */
const launchers = /^(run|run-script|exec|x|dlx|tool|pip|compose)$/

/** The words of a script that is one plain command: no list, pipe, substitution, variable or redirect to a file. */
function plainWords(source: string): string[] | undefined {
  const { parts, opaque } = parseScript(source)
  const words = parts[0]?.words
  return !opaque && parts.length === 1 && words?.every((word) => word !== undefined) ? words : undefined
}

/** A program and its subcommand. There is none for a wrapper, or where an option comes first, as in `node -e`. */
export function prefixOf(source: string): string | undefined {
  const [program = '', ...args] = plainWords(source) ?? []
  if (!/^[\w./-]+$/.test(program) || wrappers.test(posix.basename(program).toLowerCase())) return undefined
  const last = args.findIndex((word) => !launchers.test(word))
  const subcommand = args.slice(0, last + 1)
  if (last < 0 || !subcommand.every((word) => /^\w[\w:./-]*$/.test(word) && !wrappers.test(word))) return undefined
  return [program, ...subcommand].join(' ')
}
