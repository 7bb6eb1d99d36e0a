// Tries the sandbox on this machine, and says what to do if it does not start.
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { collect } from '../../base/process-output.ts'
import { messageOf } from '../../kernel/index.ts'
import type { Subprocess } from '../../seams/subprocess.ts'
import { realPath } from '../disk.ts'
import { isolation, type Wrapped } from './bubblewrap.ts'

export interface Probed {
  problem?: string
  /** The sandbox works only with the host's /proc. */
  sharesProc?: boolean
}

export const sharedProcWarning =
  "This machine refuses the sandbox a /proc of its own. Commands can list other processes and their arguments, but cannot read those processes' environments or files."

export async function probeBubblewrap(subprocess: Subprocess, searchPath = ''): Promise<Probed> {
  const attempt = (sharesProc: boolean, script: string): Promise<string | undefined> =>
    failureOf(subprocess, ['bwrap', ...isolation(sharesProc), '/bin/sh', '-c', script])
  let failure: string | undefined
  try {
    failure = await attempt(false, ':')
  } catch {
    return { problem: 'There is no sandbox: install bubblewrap (apt install bubblewrap).' }
  }
  if (failure === undefined) return {}
  if (/mount proc|\/proc\b.*not permitted/i.test(failure)) {
    // The kernel closes a process's environment and root to other user namespaces. This checks that on dsh itself.
    const own = `/proc/${process.pid}`
    const isClosed = `test -d ${own} && ! (exec <${own}/environ) && ! (cd ${own}/root)`
    if ((await attempt(true, isClosed)) === undefined) return { sharesProc: true }
  }
  return { problem: `The sandbox does not start here (${failure}). ${adviceFor(failure, searchPath)}` }
}

/** `wrap` puts a command under the real profile. */
export async function probeMac(subprocess: Subprocess, wrap: (argv: string[]) => Promise<Wrapped>): Promise<Probed> {
  try {
    const failure = await failureOf(subprocess, (await wrap(['/usr/bin/true'])).argv)
    if (failure === undefined) return {}
    return { problem: `The sandbox does not start here (${failure}). Start dsh outside any other sandbox.` }
  } catch (error) {
    return { problem: messageOf(error) }
  }
}

async function failureOf(subprocess: Subprocess, argv: string[]): Promise<string | undefined> {
  const { exitCode, stderr } = await collect(await subprocess.spawn({ argv, cwd: '/' }), { timeoutMs: 10_000 })
  return exitCode === 0 ? undefined : stderr.toString().trim()
}

function adviceFor(failure: string, searchPath: string): string {
  if (/mount proc/i.test(failure))
    return 'The container hides parts of /proc. Start it with --security-opt systempaths=unconfined.'
  if (!/RTM_NEWADDR|RTM_NEWLINK|setting up uid map: Permission denied/.test(failure))
    return 'bubblewrap needs user namespaces; allow them for it.'
  const found = searchPath
    .split(delimiter)
    .map((folder) => join(folder, 'bwrap'))
    .find((path) => path.startsWith('/') && existsSync(path))
  return [
    'AppArmor keeps bubblewrap from using user namespaces, as it does on Ubuntu 24.04. To allow that, run:',
    '',
    "sudo tee /etc/apparmor.d/bwrap <<'EOF'",
    'abi <abi/4.0>,',
    'include <tunables/global>',
    `profile bwrap ${JSON.stringify(found ? realPath(found) : '/usr/bin/bwrap')} flags=(unconfined) {`,
    '  userns,',
    '}',
    'EOF',
    'sudo apparmor_parser -r /etc/apparmor.d/bwrap',
    '',
    'Then check with dsh doctor.',
  ].join('\n')
}
