// Package managers and compilers get caches of dsh's own, because a command could poison the user's real ones.
import { createHash } from 'node:crypto'
import { mkdirSync, symlinkSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import type { Environment } from '../../seams/environment.ts'
import type { Sandbox } from '../../seams/subprocess.ts'

/** Where a command sees its caches. $DSH_HOME, which holds them, stays hidden. */
const cacheMount = '/run/dsh-cache'

const folders = {
  XDG_CACHE_HOME: 'xdg',
  npm_config_cache: 'npm',
  PNPM_HOME: 'pnpm',
  YARN_GLOBAL_FOLDER: 'yarn',
  BUN_INSTALL_CACHE_DIR: 'bun',
  DENO_DIR: 'deno',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  CARGO_HOME: 'cargo',
  GOPATH: 'go',
  GOMODCACHE: 'go/pkg/mod',
  GOCACHE: 'go-build',
  CCACHE_DIR: 'ccache',
  GRADLE_USER_HOME: 'gradle',
  NUGET_PACKAGES: 'nuget',
}

/** Points the package managers of each command that `sandbox` confines at caches that it can write. */
export function withCaches(environment: Environment, sandbox: Sandbox): Sandbox {
  if (process.platform !== 'linux') return sandbox
  return {
    ...sandbox,
    confine(command, confinement) {
      const env = { ...command.env, ...cacheVariables(confinement.caches ? cacheMount : '/tmp/dsh-cache') }
      const mounts = confinement.caches ? [{ from: makeCaches(environment), to: cacheMount }] : []
      return sandbox.confine({ ...command, env }, { ...confinement, mounts })
    },
  }
}

function cacheVariables(root: string): Record<string, string> {
  return Object.fromEntries(Object.entries(folders).map(([name, folder]) => [name, join(root, folder)]))
}

/** Gives the folder of the workspace's caches. dsh writes in it only when it is new, before a command can have left links. */
function makeCaches({ home, cwd, variables }: Environment): string {
  const root = join(home, 'cache/workspaces', createHash('sha256').update(cwd).digest('hex').slice(0, 16))
  if (mkdirSync(root, { recursive: true, mode: 0o700 }) === undefined) return root
  // Cargo keeps its settings beside its cache.
  mkdirSync(join(root, 'cargo'))
  symlinkSync(join(variables.CARGO_HOME ?? join(homedir(), '.cargo'), 'config.toml'), join(root, 'cargo/config.toml'))
  return root
}
