import { existsSync } from 'node:fs'
import { join, relative } from 'node:path'
import { z } from 'zod'
import { statIfReachable } from '../base/stat.ts'
import { readJsonFile, writeJsonFile } from '../base/user-files.ts'
import { ModuleFiles } from '../providers/modules/index.ts'
import type { Environment } from '../seams/environment.ts'

export const trustFileIn = (home: string): string => join(home, 'trusted.json')
const trustedIn = (home: string): string[] => readJsonFile(trustFileIn(home), z.array(z.string())) ?? []

/** Trust is for one folder. A repository cloned inside it does not inherit it. */
export function isTrusted(home: string, cwd: string): boolean {
  return trustedIn(home).includes(cwd)
}

export function setTrust(home: string, cwd: string, trusted: boolean): void {
  writeJsonFile(trustFileIn(home), [...trustedIn(home).filter((path) => path !== cwd), ...(trusted ? [cwd] : [])])
}

/** Lets tools and plugins load with the changes that the agent made to their imports. Names the changed files. */
export function approveChanges(environment: Environment): Promise<string[]> {
  return new ModuleFiles(environment).approveAll()
}

/** What a folder has that loads only with trust. */
export function needsTrust(folder: string): string[] {
  const files = ['.dsh/config.yaml', '.dsh/config.yml', '.dsh/hooks.json', '.mcp.json'].filter((name) =>
    statIfReachable(join(folder, name))?.isFile(),
  )
  return [...files, ...['.dsh/tools', '.dsh/programs', '.dsh/presets'].filter((name) => existsSync(join(folder, name)))]
}

/** One sentence for each folder whose files are skipped, with the command that trusts it when run in `here`. */
export function skippedForTrust({ cwd, projects }: Environment, here = cwd): string[] {
  return projects.flatMap(({ folder, trusted }) => {
    const names = trusted ? [] : needsTrust(folder).map((name) => relative(here, join(folder, name)))
    if (names.length === 0) return []
    const subject = folder === here ? 'this workspace' : folder
    const command = folder === here ? 'dsh trust' : `dsh trust ${relative(here, folder)}`
    return `Skipped ${names.join(', ')}: ${subject} is not trusted. To load that, run ${command}, or pass --trust.`
  })
}
