import { createHash, randomUUID } from 'node:crypto'
import { existsSync, linkSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { DshError } from '../../kernel/index.ts'
import type { FileChange, FileState, Snapshot } from '../../seams/events.ts'
import { stateOf } from '../../seams/file-state.ts'
import { displayPath, type FileSystem, isInside } from '../../seams/fs.ts'
import { collect, type Subprocess } from '../../seams/subprocess.ts'
import { lstat } from '../disk.ts'

const maxFiles = 100_000
const maxFileBytes = 20 * 2 ** 20
const never = new AbortController().signal

export function storeFolder(home: string, root: string): string {
  return join(home, 'snapshots', createHash('sha256').update(root).digest('hex').slice(0, 16))
}

/** Pictures of a workspace in a git store of dsh's own. The user's repository is only asked what it ignores. */
export class SnapshotStore {
  readonly #fs: FileSystem
  readonly #subprocess: Subprocess
  readonly #home: string
  readonly #folder: string

  constructor(fs: FileSystem, subprocess: Subprocess, home: string) {
    this.#fs = fs
    this.#subprocess = subprocess
    this.#home = home
    this.#folder = storeFolder(home, fs.root)
  }

  async take(): Promise<Snapshot> {
    const time = Date.now()
    this.#create()
    const { files, left } = await this.#choose()
    // Each snapshot has an index of its own, so that no crash or other session can leave it locked.
    const [shared, index] = [join(this.#folder, 'index'), join(this.#folder, `index-${randomUUID()}`)]
    if (existsSync(shared)) linkSync(shared, index)
    try {
      const git = async (args: string[], input?: string): Promise<string> =>
        (await this.#git(args, { index, input })).toString()
      const gone = split(await git(['ls-files', '-z'])).filter((path) => !files.has(path))
      if (gone.length > 0) await git(['update-index', '--force-remove', '-z', '--stdin'], gone.join('\0'))
      await git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], [...files.keys()].join('\0'))
      const tree = (await git(['write-tree'])).trim()
      if (existsSync(index)) renameSync(index, shared)
      const unusual = [...files].filter(([, mode]) => ![0o644, 0o755, 0o777].includes(mode))
      return { tree, time, left, modes: Object.fromEntries(unusual) }
    } finally {
      rmSync(index, { force: true })
    }
  }

  async changes(before: Snapshot, after: Snapshot): Promise<Omit<FileChange, 'call'>[]> {
    const fields =
      before.tree === after.tree
        ? []
        : split((await this.#git(['diff-tree', '-r', '-z', before.tree, after.tree])).toString())
    const entries = fields.flatMap((field, at) => {
      const [oldMode = '', newMode = '', oldHash = '', newHash = ''] = field.slice(1).split(' ')
      return at % 2 === 0 ? { path: fields[at + 1] ?? '', oldMode, newMode, oldHash, newHash } : []
    })
    // A file that one picture leaves out was not created or deleted, only ignored.
    const left = new Set([...before.left, ...after.left])
    const isLeft = (path: string): boolean =>
      path !== '.' && (left.has(path) || left.has(`${path}/`) || isLeft(dirname(path)))
    const wanted = entries.filter(({ path }) => !isLeft(path))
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
      folders: this.#foldersSince(dirname(path), before.time),
    }))
  }

  #foldersSince(folder: string, time: number): string[] | undefined {
    const born = folder === '.' ? 0 : (lstat(join(this.#fs.root, folder))?.birthtimeMs ?? 0)
    return born >= time ? [...(this.#foldersSince(dirname(folder), time) ?? []), folder] : undefined
  }

  /** The files to picture, with their modes, and what is left out. */
  async #choose(): Promise<{ files: Map<string, number>; left: string[] }> {
    const { root } = this.#fs
    const list = async (args: string[]): Promise<string[]> => {
      const full = ['ls-files', '-z', '--others', '--exclude-standard', ...args]
      return split(
        (
          await this.#git(full, { theirs: true }).catch(() => this.#git(full, { index: join(this.#folder, 'none') }))
        ).toString(),
      )
    }
    const [names, ignored] = await Promise.all([list(['--cached']), list(['--ignored', '--directory'])])
    const files = new Map<string, number>()
    const large: string[] = []
    for (const name of names) {
      if (names.length > maxFiles)
        throw new DshError('snapshot-failed', `the workspace has more than ${maxFiles} files`)
      const path = join(root, name)
      const stat = isInside(this.#home, path) ? undefined : lstat(path)
      // git names a repository inside the workspace, and not its files.
      if (stat?.isDirectory()) names.push(...(await this.#fs.list(path, never)).map((file) => displayPath(root, file)))
      else if (stat && stat.size > maxFileBytes) large.push(name)
      else if (stat?.isFile() || stat?.isSymbolicLink()) files.set(name, stat.mode & 0o7777)
    }
    // A folder counts as ignored if all that it holds is, but a new file in it may not be.
    const folders = new Set([...files.keys()].map((name) => `${dirname(name)}/`))
    const whole = ignored.filter(
      (name, at) => !folders.has(name) && !ignored[at + 1]?.startsWith(name.endsWith('/') ? name : '\0'),
    )
    return { files, left: [...whole, ...large] }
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
    if (existsSync(join(this.#folder, 'HEAD'))) return
    for (const name of ['objects', 'refs', 'info'])
      mkdirSync(join(this.#folder, name), { recursive: true, mode: 0o700 })
    // Bytes go in as they are, whatever the workspace's .gitattributes say.
    writeFileSync(join(this.#folder, 'info', 'attributes'), '* -text -filter -ident -working-tree-encoding\n')
    writeFileSync(join(this.#folder, 'HEAD'), 'ref: refs/heads/none\n')
  }

  async #git(
    args: string[],
    { index, input, theirs }: { index?: string; input?: string; theirs?: boolean } = {},
  ): Promise<Buffer> {
    const own = {
      GIT_DIR: this.#folder,
      GIT_WORK_TREE: this.#fs.root,
      GIT_CONFIG_GLOBAL: '/dev/null',
      GIT_CONFIG_NOSYSTEM: '1',
    }
    const child = await this.#subprocess.spawn({
      argv: ['git', '-c', 'core.fsmonitor=false', '-c', 'core.looseCompression=1', ...args],
      cwd: this.#fs.root,
      env: theirs ? { GIT_OPTIONAL_LOCKS: '0' } : { ...own, GIT_INDEX_FILE: index ?? join(this.#folder, 'none') },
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

function split(output: string): string[] {
  return output.split('\0').filter(Boolean)
}
