import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const timeoutMs = 30_000

/**
 * Whether this Node can load a native module. The trial has a process of its own, because such a module can crash or
 * change the process that loads it. That costs a start of Node, so a success is remembered by an empty temporary folder.
 */
export function canLoad(modulePath: string): boolean {
  const identity = JSON.stringify([process.execPath, process.version, modulePath, statSync(modulePath).ctimeMs])
  const marker = join(tmpdir(), `dsh-loads-${createHash('sha256').update(identity).digest('hex').slice(0, 16)}`)
  if (existsSync(marker)) return true
  const options = { cwd: '/', env: {}, stdio: 'ignore', timeout: timeoutMs } as const
  if (spawnSync(process.execPath, ['--no-node-snapshot', modulePath], options).status !== 0) return false
  try {
    mkdirSync(marker)
  } catch {
    // Without the marker, the next start only repeats the trial.
  }
  return true
}
