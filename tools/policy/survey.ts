import { type Dirent, existsSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'

interface Folder {
  mtimeMs: number
  folders: string[]
  noted: string[]
}

/** A change in the same instant as a listing could leave the folder's time as it was. */
const settleMs = 2000

/** Finds the files of the local workspace that need guarding. A folder is listed again only if it has changed. */
export class Survey {
  readonly #root: string
  readonly #notable: (path: string) => boolean
  #known = new Map<string, Folder>()

  constructor(root: string, notable: (path: string) => boolean) {
    this.#root = root
    this.#notable = notable
  }

  /** The notable entries in the workspace, and directly in the home folder and the folders above the workspace. */
  find(): string[] {
    const seen = new Map<string, Folder>()
    const visit = (path: string, deep: boolean): void => {
      const folder = seen.has(path) ? undefined : this.#list(path)
      if (!folder) return
      seen.set(path, folder)
      if (deep) for (const child of folder.folders) visit(child, true)
    }
    visit(this.#root, true)
    visit(homedir(), false)
    for (let path = this.#root; path !== '/'; path = dirname(path)) visit(dirname(path), false)
    this.#known = seen
    return [...seen.values()].flatMap(({ noted }) => noted)
  }

  #list(path: string): Folder | undefined {
    let entries: Dirent[]
    let mtimeMs: number
    try {
      mtimeMs = statSync(path).mtimeMs
      if (this.#known.get(path)?.mtimeMs === mtimeMs) return this.#known.get(path)
      entries = readdirSync(path, { withFileTypes: true })
    } catch {
      return undefined
    }
    const folder: Folder = { mtimeMs: Date.now() - mtimeMs < settleMs ? Number.NaN : mtimeMs, folders: [], noted: [] }
    for (const entry of entries) {
      const child = join(path, entry.name)
      if (this.#notable(child)) folder.noted.push(child)
      if (entry.isDirectory() && entry.name !== 'node_modules' && entry.name !== '.git') folder.folders.push(child)
    }
    return folder
  }
}

/** Nothing for a path that leads nowhere: missing, under a file, a loop of links, or closed to this user. */
export function reach(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

/** The places from which git, given this `.git`, takes commands to run. They need not exist. */
export function gitControls(dotGit: string): string[] {
  const stat = reach(dotGit)
  if (!stat) return [dotGit]
  const pointer = stat.isFile() ? /^gitdir: *(.+)/.exec(readFileSync(dotGit, 'utf8'))?.[1] : undefined
  const target = pointer && resolve(dirname(dotGit), pointer.trim())
  if (target) return [dotGit, ...(reach(target)?.isFile() ? [] : gitControls(target))]
  if (!existsSync(join(dotGit, 'HEAD'))) return [dotGit]
  const children = (name: string): string[] =>
    existsSync(join(dotGit, name)) ? readdirSync(join(dotGit, name)).map((child) => join(dotGit, name, child)) : []
  const nested = [...children('modules'), ...children('worktrees')].filter((path) => existsSync(join(path, 'HEAD')))
  const own = ['hooks', 'config', 'config.worktree', 'commondir'].map((name) => join(dotGit, name))
  return [...own, ...nested.flatMap(gitControls)]
}

/** Where the links directly in some folders lead: a hook or a tool may be a link to an ordinary file. */
export function linkTargets(folders: string[]): string[] {
  return folders
    .filter((folder) => reach(folder)?.isDirectory())
    .flatMap((folder) =>
      readdirSync(folder, { withFileTypes: true })
        .filter((entry) => entry.isSymbolicLink())
        .map(({ name }) => join(folder, name)),
    )
    .filter((link) => existsSync(link))
    .map((link) => realpathSync(link))
}
