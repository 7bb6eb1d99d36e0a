import { collect } from '../../base/process-output.ts'
import { DshError } from '../../kernel/index.ts'
import { spawnLocal } from '../subprocess.ts'

export type Git = (args: string[], options?: { input?: string; env?: Record<string, string> }) => Promise<Buffer>

/**
 * Runs git with dsh's store as its repository. It reads no configuration of the workspace, the user or the system, so
 * nothing in them can make it start a hook, a filter or a monitor.
 */
export function gitIn(store: string, searchPath = ''): Git {
  const own = { PATH: searchPath, GIT_DIR: store, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' }
  return async (args, { input, env } = {}) => {
    const child = await spawnLocal({ argv: ['git', ...args], cwd: store, env, stdin: true }, own)
    child.stdin?.end(input)
    const { exitCode, stdout, stderr } = await collect(child, { timeoutMs: 60_000 })
    if (exitCode === 0) return stdout
    throw new DshError('snapshot-failed', `git ${args[0]} failed: ${stderr.toString().trim()}`)
  }
}
