import { type Dirent, readdirSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { nativePath, pathFromBytes } from '../../base/path-bytes.ts'
import { statIfReachable } from '../../base/stat.ts'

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
    const mtimeMs = statIfReachable(path)?.mtimeMs
    if (mtimeMs === undefined) return undefined
    const known = this.#known.get(path)
    if (known?.mtimeMs === mtimeMs) return known
    const folder: Folder = { mtimeMs: Date.now() - mtimeMs < settleMs ? Number.NaN : mtimeMs, folders: [], noted: [] }
    const prefix = path === '/' ? path : `${path}/`
    for (const [name, entry] of entriesOf(path)) {
      const child = prefix + name
      if (this.#notable(child)) folder.noted.push(child)
      if (entry.isDirectory() && name !== 'node_modules' && name !== '.git') folder.folders.push(child)
    }
    return folder
  }
}

/** The entries of a folder with their exact names, or none if it cannot be listed. */
function entriesOf(folder: string): [name: string, entry: Dirent<string | Buffer>][] {
  try {
    const entries = readdirSync(nativePath(folder), { withFileTypes: true })
    // Listing as bytes is slower, and is needed only where decoding has replaced one.
    if (!entries.some(({ name }) => name.includes('\ufffd'))) return entries.map((entry) => [entry.name, entry])
    const exact = readdirSync(nativePath(folder), { withFileTypes: true, encoding: 'buffer' })
    return exact.map((entry) => [pathFromBytes(entry.name), entry])
  } catch {
    return []
  }
}

/** The places from which git, given this `.git`, takes commands to run. They need not exist. */
export function gitControls(dotGit: string): string[] {
  const stat = statIfReachable(dotGit)
  if (!stat) return [dotGit]
  const pointer = stat.isFile()
    ? /^gitdir: *(.+)/.exec(pathFromBytes(readFileSync(nativePath(dotGit))))?.[1]
    : undefined
  const target = pointer && resolve(dirname(dotGit), pointer.trim())
  if (target) return [dotGit, ...(statIfReachable(target)?.isFile() ? [] : gitControls(target))]
  if (!statIfReachable(join(dotGit, 'HEAD'))) return [dotGit]
  const nested = ['modules', 'worktrees'].flatMap((name) => gitFoldersIn(join(dotGit, name)))
  // A linked worktree takes its hooks and settings from the main folder.
  if (
    basename(dirname(dotGit)) === 'worktrees' &&
    statIfReachable(join(dotGit, 'commondir')) &&
    !statIfReachable(join(dotGit, 'objects'))
  )
    return [
      ...['config.worktree', 'commondir', '../../hooks', '../../config'].map((name) => join(dotGit, name)),
      ...nested.flatMap(gitControls),
    ]
  const own = ['hooks', 'config', 'config.worktree', 'commondir'].map((name) => join(dotGit, name))
  return [...own, ...nested.flatMap(gitControls)]
}

/** A submodule's name may have slashes, so its git folder can lie at any depth. */
function gitFoldersIn(folder: string): string[] {
  return entriesOf(folder)
    .filter(([, entry]) => entry.isDirectory())
    .map(([name]) => join(folder, name))
    .flatMap((path) =>
      ['HEAD', 'config', 'commondir'].some((name) => statIfReachable(join(path, name))?.isFile())
        ? [path]
        : gitFoldersIn(path),
    )
}

/** The links directly in some folders: a hook or a tool may be a link to an ordinary file, which is guarded through it. */
export function linksIn(folders: string[]): string[] {
  return folders.flatMap((folder) =>
    entriesOf(folder).flatMap(([name, entry]) => (entry.isSymbolicLink() ? join(folder, name) : [])),
  )
}
