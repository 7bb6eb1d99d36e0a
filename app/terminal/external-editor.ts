import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { constants, tmpdir } from 'node:os'
import { join } from 'node:path'
import { DshError } from '../../kernel/index.ts'

/** Opens a text in `$VISUAL` or `$EDITOR`, and gives what was saved. */
export async function editExternally(text: string): Promise<string> {
  const editor = process.env.VISUAL || process.env.EDITOR || 'vi'
  const folder = await mkdtemp(join(tmpdir(), 'dsh-message-'))
  const file = join(folder, 'message.md')
  try {
    await writeFile(file, text)
    // The variable may hold arguments, as in `code --wait`, so a shell reads it.
    const shell = spawn('sh', ['-c', asForegroundJob(`${editor} "$1"`), 'sh', file], { stdio: 'inherit' })
    const [code, signal] = await once(shell, 'exit')
    if (code !== 0)
      throw new DshError('usage', `The editor (${editor}) ended with ${code ?? signal}, so the message is unchanged.`)
    return new TextDecoder().decode(await readFile(file)).trimEnd()
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}

/**
 * A script that runs a command in a process group of its own. The terminal sends Ctrl-C to a whole group, and in the
 * group of dsh it would end dsh and its compilers. If the command is suspended, the script suspends dsh too, and
 * continues the command after `fg`.
 */
function asForegroundJob(command: string): string {
  const suspended = [constants.signals.SIGTSTP, constants.signals.SIGSTOP].map((signal) => 128 + signal)
  return `
    follow() {
      case $1 in ${suspended.join('|')}) ;; *) exit "$1" ;; esac
      set +m; kill -TSTP 0; set -m
      fg >/dev/null
      follow $?
    }
    trap : INT
    set -m
    ${command}
    follow $?`
}
