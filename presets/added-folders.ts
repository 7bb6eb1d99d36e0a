import { isInside } from '../base/paths.ts'
import { isFolder } from '../base/stat.ts'
import { DshError } from '../kernel/index.ts'
import { realPath } from '../providers/disk.ts'
import type { Environment } from '../seams/environment.ts'
import type { ComposedRow } from './layers.ts'

/**
 * The real paths of the folders that `--add-dir` and `policy.addDirs` open, without those that another one covers.
 * With `skipMissing`, a command that only looks at sessions still works when a folder has gone.
 */
export function addedFoldersOf(rows: ComposedRow[], environment: Environment, skipMissing: boolean): string[] {
  const { cwd, remote, addDirs = [] } = environment
  if (remote && addDirs.length > 0)
    throw new DshError('usage', '--add-dir opens folders on this machine, so it cannot be used with --remote.')
  const listed = remote ? [] : rows.find(({ id }) => id === 'policy')?.config.addDirs
  // The policy row reports a value of the wrong type.
  const configured = Array.isArray(listed) ? listed.filter((path) => typeof path === 'string' && path !== '') : []
  const named: string[] = [...addDirs, ...configured]
  const missing = named.find((path) => !isFolder(path))
  if (missing !== undefined && !skipMissing) {
    const source = addDirs.includes(missing) ? '--add-dir' : 'policy.config.addDirs'
    throw new DshError('usage', `${source} names ${missing}, which does not exist or is not a folder.`)
  }
  const folders = [...new Set(named.filter(isFolder).map((path) => realPath(path)))]
  return folders.filter(
    (path) => !isInside(cwd, path) && !folders.some((other) => other !== path && isInside(other, path)),
  )
}
