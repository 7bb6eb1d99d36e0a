// Other clients start a server through a shell, or on Windows. dsh starts a program with its arguments.
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { expandHome } from '../../base/paths.ts'
import { parseScript } from '../policy/commands.ts'

interface Launch {
  command: string
  args: string[]
}

/** Takes `cmd /c` off, splits a whole command line such as `npx -y server` into words, and expands `~`. */
export function directLaunch({ command, args }: Launch, cwd: string): Launch {
  const [flag, wrapped, ...rest] = args
  if (/^cmd(\.exe)?$/i.test(command) && flag?.toLowerCase() === '/c' && wrapped)
    return directLaunch({ command: wrapped, args: rest }, cwd)
  const isProgram = !/\s/.test(command) || existsSync(resolve(cwd, expandHome(command)))
  const words = isProgram ? [command] : wordsOf(command)
  const [program = command, ...all] = [...words, ...args].map((word) => expandHome(word))
  return { command: program, args: all }
}

/** A line that needs a shell stays whole, and is then reported as a command that does not exist. */
function wordsOf(line: string): string[] {
  const { parts, opaque } = parseScript(line)
  const words = parts.length === 1 && !opaque ? parts[0]?.words : undefined
  return words?.every((word) => word !== undefined) ? words : [line]
}
