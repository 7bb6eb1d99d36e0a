import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { collect } from '../../base/process-output.ts'
import { messageOf } from '../../kernel/index.ts'
import type { Sandbox, Subprocess } from '../../seams/subprocess.ts'

const script = `
fail() { echo "$1"; exit 1; }
echo a >file || fail 'could not write in its folder'
echo a >"$TMPDIR/dsh-trial" && rm "$TMPDIR/dsh-trial" || fail 'could not write a temporary file'
(echo a >protected/file) 2>/dev/null && fail 'could write a protected file'
cat secret >/dev/null 2>&1 && fail 'could read a secret file'
exit 0`

/** Runs a shell command in the real sandbox, in a scratch folder. Gives what went wrong, if anything did. */
export async function runTrial(sandbox: Sandbox, subprocess: Subprocess): Promise<string | undefined> {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'dsh-trial-')))
  try {
    mkdirSync(join(cwd, 'protected'))
    writeFileSync(join(cwd, 'secret'), 'a')
    const { command, release } = await sandbox.confine(
      { argv: ['bash', '--norc', '-c', script], cwd },
      { writable: [cwd], protected: [join(cwd, 'protected')], hidden: [join(cwd, 'secret')], network: false },
    )
    try {
      const { exitCode, stdout, stderr } = await collect(await subprocess.spawn(command), { timeoutMs: 10_000 })
      return exitCode === 0 ? undefined : `${stdout}${stderr}`.trim() || `ended with ${exitCode}`
    } finally {
      release()
    }
  } catch (error) {
    return messageOf(error)
  } finally {
    rmSync(cwd, { recursive: true, force: true })
  }
}
