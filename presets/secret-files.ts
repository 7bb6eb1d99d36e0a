import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { expandHome } from '../base/paths.ts'
import { projectRoot } from '../base/projects.ts'
import { realPath } from '../providers/disk.ts'
import { defaultSecrets, SecretFiles } from '../tools/policy/paths.ts'
import { Survey } from '../tools/policy/survey.ts'
import { configure, environmentOf, type Settings } from './configure.ts'

export interface WorkspaceSecrets {
  isSecret(path: string): boolean
  /** The secret paths that exist now in these folders, beside them, and in fixed places such as `~/.aws`. */
  find(folders: string[]): string[]
}

/** The files that policy, as configured for the workspace `cwd`, holds to be secret. */
export async function secretsOf(settings: Settings, cwd: string): Promise<WorkspaceSecrets> {
  const environment = environmentOf({ ...settings, ...(existsSync(cwd) && { cwd }) })
  const policy = (await configure(settings, environment)).find(({ id }) => id === 'policy')
  const { secrets = [] } = (policy?.config ?? {}) as { secrets?: string[] }
  const files = new SecretFiles(
    [...defaultSecrets, ...[secrets].flat().map(String)],
    existsSync(cwd) ? projectRoot(environment) : cwd,
  )
  const known = new Map<string, boolean>()

  function holdsSecrets(path: string): boolean {
    try {
      return files.has(path) || files.has(realPath(path))
    } catch {
      // A logged path may be one that cannot be looked at now. Of those, only a key file is ever opened by `has`.
      return path.endsWith('.pem')
    }
  }

  function isSecret(path: string): boolean {
    const secret = known.get(path) ?? holdsSecrets(resolve(cwd, expandHome(path)))
    known.set(path, secret)
    return secret
  }

  function find(folders: string[]): string[] {
    const surveys = [...folders, ...files.places].map((folder) => new Survey(folder, (path) => files.has(path)))
    return [...new Set([...files.places, ...surveys.flatMap((survey) => survey.find())])]
  }

  return { isSecret, find }
}
