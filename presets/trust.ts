import { existsSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { z } from 'zod'
import { ModuleFiles } from '../providers/modules/index.ts'
import type { Environment } from '../seams/environment.ts'
import { readJsonFile, writeJsonFile } from '../seams/user-files.ts'

const fileIn = (home: string): string => join(home, 'trusted.json')
const trustedIn = (home: string): string[] => readJsonFile(fileIn(home), z.array(z.string())) ?? []

/** Trust is for one folder. A repository cloned inside it does not inherit it. */
export function isTrusted(home: string, cwd: string): boolean {
  return trustedIn(home).includes(cwd)
}

export function setTrust(home: string, cwd: string, trusted: boolean): void {
  writeJsonFile(fileIn(home), [...trustedIn(home).filter((path) => path !== cwd), ...(trusted ? [cwd] : [])])
}

/** Lets tools and plugins load with the changes that the agent made to their imports. Names the changed files. */
export function approveChanges(environment: Environment): Promise<string[]> {
  return new ModuleFiles(environment).approveAll()
}

/** What a workspace has that loads only with trust. */
export function needsTrust(cwd: string): string[] {
  const files = ['.dsh/config.yaml', '.mcp.json'].filter(
    (name) => existsSync(join(cwd, name)) && statSync(join(cwd, name)).isFile(),
  )
  return [...files, ...['.dsh/tools', '.dsh/programs', '.dsh/presets'].filter((name) => existsSync(join(cwd, name)))]
}
