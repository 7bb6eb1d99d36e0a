import { randomUUID } from 'node:crypto'
import {
  accessSync,
  constants,
  existsSync,
  linkSync,
  mkdirSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { stateOf } from '../../base/file-state.ts'
import { displayPath, isInside } from '../../base/paths.ts'
import { collect } from '../../base/process-output.ts'
import { DshError } from '../../kernel/index.ts'
import type { FileChange, FileState, Snapshot } from '../../seams/events.ts'
import type { FileSystem } from '../../seams/fs.ts'
import type { Subprocess } from '../../seams/subprocess.ts'
import { lstat } from '../disk.ts'
import { storeFolder } from './claims.ts'
import { type Folders, foldersOf } from './folders.ts'

const maxFiles = 100_000
const maxFileBytes = 20 * 2 ** 20
const never = new AbortController().signal

export interface Picture {
  /** The part that is logged. */
  snapshot: Snapshot
  folders: Folders
  /** The files that are too large or cannot be read, each with a stamp that changes when it does. */
  large: [path: string, stamp: string][]
}

type Difference = Record<'path' | 'oldMode' | 'newMode' | 'oldHash' | 'newHash', string>

/** Pictures of a workspace in a git store of dsh's own. The user's repository is only asked what it ignores. */
export class SnapshotStore {
  readonly folder: string
  readonly #fs: FileSystem
  readonly #subprocess: Subprocess
  readonly #home: string

  constructor(fs: FileSystem, subprocess: Subprocess, home: string) {
    this.#fs = fs
    this.#subprocess = subprocess
    this.#home = home
    this.folder = storeFolder(home, fs.root)
  }

  async take(): Promise<Picture> {
    const time = Date.now()
    this.#create()
    const { files, left, large } = await this.#choose()
    // Each snapshot has an index of its own, so that no crash or other session can leave it locked.
    const shared = join(this.folder, 'index')
    const index = join(this.folder, `index-${randomUUID()}`)
    if (existsSync(shared)) linkSync(shared, index)
    try {
      const git = async (args: string[], input?: string): Promise<string> =>
        (await this.#git(args, { index, input })).toString()
      const gone = split(await git(['ls-files', '-z'])).filter((path) => !files.has(path))
      if (gone.length > 0) await git(['update-index', '--force-remove', '-z', '--stdin'], gone.join('\0'))
      await git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], [...files.keys()].join('\0'))
      const tree = (await git(['write-tree'])).trim()
      if (existsSync(index)) renameSync(index, shared)
      const unusual = [...files].filter(([, mode]) => mode !== 0o644 && mode !== 0o755)
      const folders = foldersOf(this.#fs.root, files.keys(), leftBy(left))
      return { snapshot: { tree, time, left, modes: Object.fromEntries(unusual) }, folders, large }
    } finally {
      rmSync(index, { force: true })
    }
  }

  async changes(before: Snapshot, after: Snapshot): Promise<Omit<FileChange, 'call'>[]> {
    // A file that one picture leaves out was not created or deleted, only ignored.
    const wasLeft = leftBy(before.left)
    const isLeft = leftBy(after.left)
    const wanted = (await this.#differences(before, after)).filter(
      ({ path }) => !wasLeft(path) && !(isLeft(path) && lstat(join(this.#fs.root, path))),
    )
    const blobs = await this.#blobs(wanted.flatMap(({ oldHash, newHash }) => [oldHash, newHash]))
    const state = (path: string, mode: string, hash: string, { modes }: Snapshot): FileState | null => {
      const bytes = blobs.get(hash)
      if (!bytes) return null
      return mode === '120000'
        ? { link: bytes.toString() }
        : stateOf(bytes, Object.hasOwn(modes, path) ? modes[path] : Number.parseInt(mode.slice(3), 8))
    }
    return wanted.map(({ path, oldMode, newMode, oldHash, newHash }) => ({
      path,
      before: state(path, oldMode, oldHash, before),
      after: state(path, newMode, newHash, after),
    }))
  }

  async #differences(before: Snapshot, after: Snapshot): Promise<Difference[]> {
    const raw = async (...args: string[]): Promise<string[]> => split((await this.#git(args)).toString())
    const fields = before.tree === after.tree ? [] : await raw('diff-tree', '-r', '-z', before.tree, after.tree)
    const found = fields.flatMap((field, at) => {
      const [oldMode = '', newMode = '', oldHash = '', newHash = ''] = field.slice(1).split(' ')
      return at % 2 === 0 ? { path: fields[at + 1] ?? '', oldMode, newMode, oldHash, newHash } : []
    })
    // git sees no change of mode except in the bit that lets the owner execute.
    const unusual = Object.keys({ ...before.modes, ...after.modes })
    const chmodded = new Set(unusual.filter((path) => before.modes[path] !== after.modes[path]))
    for (const { path } of found) chmodded.delete(path)
    for (const entry of chmodded.size > 0 ? await raw('ls-tree', '-r', '-z', after.tree) : []) {
      const [, mode = '', hash = '', path = ''] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(entry) ?? []
      if (chmodded.has(path)) found.push({ path, oldMode: mode, newMode: mode, oldHash: hash, newHash: hash })
    }
    return found
  }

  /** The files to picture, with their modes, and what is left out. */
  async #choose(): Promise<{ files: Map<string, number>; left: string[]; large: Picture['large'] }> {
    const { root } = this.#fs
    const list = async (args: string[]): Promise<string[]> => {
      const full = ['ls-files', '-z', '--others', '--exclude-standard', ...args]
      return split(
        (
          await this.#git(full, { theirs: true }).catch(() => this.#git(full, { index: join(this.folder, 'none') }))
        ).toString(),
      )
    }
    const [names, ignored] = await Promise.all([list(['--cached']), list(['--ignored', '--directory'])])
    const files = new Map<string, number>()
    const large: Picture['large'] = []
    const isFolder = realFolders(root)
    for (const name of names) {
      if (names.length > maxFiles)
        throw new DshError('snapshot-failed', `the workspace has more than ${maxFiles} files`)
      const path = join(root, name)
      const stat = isInside(this.#home, path) || !isFolder(dirname(name)) ? undefined : lstat(path)
      // git names a repository inside the workspace, and not its files.
      if (stat?.isDirectory()) names.push(...(await this.#fs.list(path, never)).map((file) => displayPath(root, file)))
      else if (stat?.isSymbolicLink()) files.set(name, 0o644)
      else if (stat?.isFile() && canPicture(path, stat)) files.set(name, stat.mode & 0o7777)
      else if (stat?.isFile()) large.push([name, `${stat.size} ${stat.ctimeMs}`])
    }
    // A folder counts as ignored if all that it holds is, but a new file in it may not be.
    const folders = new Set([...files.keys()].map((name) => `${dirname(name)}/`))
    const whole = ignored.filter(
      (name, at) => !folders.has(name) && !ignored[at + 1]?.startsWith(name.endsWith('/') ? name : '\0'),
    )
    return { files, left: [...whole, ...large.map(([name]) => name)], large }
  }

  async #blobs(hashes: string[]): Promise<Map<string, Buffer>> {
    const wanted = [...new Set(hashes)].filter((hash) => /[^0]/.test(hash))
    const output =
      wanted.length > 0
        ? await this.#git(['cat-file', '--batch=%(objectsize)'], { input: `${wanted.join('\n')}\n` })
        : Buffer.of()
    let offset = 0
    return new Map(
      wanted.map((hash) => {
        const start = output.indexOf('\n', offset) + 1
        const size = Number(output.toString('utf8', offset, start))
        if (Number.isNaN(size)) throw new DshError('snapshot-failed', `the store has lost object ${hash}`)
        offset = start + size + 1
        return [hash, output.subarray(start, start + size)]
      }),
    )
  }

  #create(): void {
    if (existsSync(join(this.folder, 'HEAD'))) return
    for (const name of ['objects', 'refs', 'info']) mkdirSync(join(this.folder, name), { recursive: true, mode: 0o700 })
    // Bytes go in as they are, whatever the workspace's .gitattributes say.
    writeFileSync(join(this.folder, 'info', 'attributes'), '* -text -filter -ident -working-tree-encoding\n')
    writeFileSync(join(this.folder, 'HEAD'), 'ref: refs/heads/none\n')
  }

  async #git(
    args: string[],
    { index, input, theirs }: { index?: string; input?: string; theirs?: boolean } = {},
  ): Promise<Buffer> {
    const own = {
      GIT_DIR: this.folder,
      GIT_WORK_TREE: this.#fs.root,
      GIT_CONFIG_GLOBAL: '/dev/null',
      GIT_CONFIG_NOSYSTEM: '1',
    }
    const child = await this.#subprocess.spawn({
      argv: ['git', '-c', 'core.fsmonitor=false', '-c', 'core.looseCompression=1', ...args],
      cwd: this.#fs.root,
      env: theirs ? { GIT_OPTIONAL_LOCKS: '0' } : { ...own, GIT_INDEX_FILE: index ?? join(this.folder, 'none') },
      stdin: true,
    })
    child.stdin?.end(input)
    const { exitCode, stdout, stderr } = await collect(child, { timeoutMs: 120_000 })
    // A repository above that ignores the whole workspace has nothing to say about it.
    if (
      exitCode === 0 &&
      !(theirs && (stdout.equals(Buffer.from('./\0')) || (stdout.length === 0 && args.includes('--cached'))))
    )
      return stdout
    throw new DshError('snapshot-failed', `git ${args[0]} failed: ${stderr.toString().trim()}`)
  }
}

function leftBy(names: string[]): (path: string) => boolean {
  const left = new Set(names)
  const isLeft = (path: string): boolean =>
    path !== '.' && (left.has(path) || left.has(`${path}/`) || isLeft(dirname(path)))
  return isLeft
}

/** The user's index may name a file in a folder that has since become a link. */
function realFolders(root: string): (folder: string) => boolean {
  const known = new Map([['.', true]])
  const isFolder = (folder: string): boolean => {
    const real = known.get(folder) ?? (isFolder(dirname(folder)) && Boolean(lstat(join(root, folder))?.isDirectory()))
    known.set(folder, real)
    return real
  }
  return isFolder
}

function canPicture(path: string, { size }: Stats): boolean {
  try {
    accessSync(path, constants.R_OK)
    return size <= maxFileBytes
  } catch {
    return false
  }
}

function split(output: string): string[] {
  return output.split('\0').filter(Boolean)
}
