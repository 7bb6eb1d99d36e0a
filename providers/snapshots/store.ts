import { randomUUID } from 'node:crypto'
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { realPath } from '../disk.ts'
import { Claim, type ClaimNote, modifiedAt, namesIn, removeUnclaimed, storeFolder, touch } from './claims.ts'
import type { Difference, Entry } from './entry.ts'
import { type Git, gitIn } from './git.ts'
import { Journal, readJournal } from './journal.ts'
import { Objects } from './objects.ts'
import { Tree, type TreeOptions } from './tree.ts'

const dayMs = 86_400_000
const unusedStoreMs = 30 * dayMs
const maxGarbageBytes = 256 * 2 ** 20
/** A running command's mark is set this far ahead, so that it holds between heartbeats and lapses after a crash. */
const busyAheadMs = 2000
const innerEnding = '.inner'

export interface Place {
  root: string
  home: string
  /** For an added folder: the workspace beside which it is open. */
  addedTo?: string
  /** Where to look for git. */
  searchPath?: string
}

export function treeOptions({ root, home, searchPath }: Place, signal: AbortSignal): TreeOptions {
  const folder = storeFolder(home, root)
  const git: Git = gitIn(folder, searchPath)
  return { root, home: realPath(home), git, objects: new Objects(folder, git), signal }
}

/** One process's use of a workspace's store: a tree that follows the disk, and the journal of that tree. */
export class Store {
  readonly folder: string
  readonly objects: Objects
  readonly tree: Tree
  /** When the last scan began. */
  scannedAt = 0
  readonly #id = randomUUID()
  readonly #mark: string
  /** The folders of marks of the workspaces that would hold this one. */
  readonly #outerMarks: string[] = []
  #journal: Journal | undefined

  constructor(place: Place, signal: AbortSignal) {
    const options = treeOptions(place, signal)
    this.folder = storeFolder(place.home, place.root)
    this.objects = options.objects
    this.tree = new Tree(options)
    this.#mark = join(this.folder, 'busy', this.#id)
    for (let inner = place.root; inner !== dirname(inner); inner = dirname(inner))
      this.#outerMarks.push(join(storeFolder(place.home, dirname(inner)), 'busy'))
  }

  /** Takes the first scan. */
  async open(): Promise<void> {
    for (const name of ['objects/pack', 'refs', 'claims', 'journals', 'busy']) {
      mkdirSync(join(this.folder, name), { recursive: true, mode: 0o700 })
    }
    if (!existsSync(join(this.folder, 'HEAD'))) writeFileSync(join(this.folder, 'HEAD'), 'ref: refs/heads/none\n')
    writeFileSync(this.#mark, '')
    touch(this.#mark, Date.now() - busyAheadMs)
    touch(this.folder)
    this.#removeLeftovers()
    this.scannedAt = Date.now()
    await this.tree.refresh(this.#hints())
  }

  /** False once another process, or the user, has deleted the store. */
  get exists(): boolean {
    return existsSync(this.#mark)
  }

  get isClaimed(): boolean {
    return namesIn(join(this.folder, 'claims')).length > 0
  }

  /** Whether building the store again would mend it, or free much space. */
  get isWorn(): boolean {
    return this.objects.damaged || this.#garbageBytes() + this.objects.packs.orphanedBytes() > maxGarbageBytes
  }

  async scan(): Promise<Difference[]> {
    this.scannedAt = Date.now()
    const differences = await this.tree.refresh()
    try {
      if (this.#journal?.isWhole) this.#journal.append(differences.map(({ path, after }) => [path, after]))
      this.#countGarbage(differences)
    } catch {
      // The next claim writes a new journal, and tells the user if that fails too.
      this.#journal = undefined
    }
    return differences
  }

  /** Lets recovery find what changes after the last scan. */
  claim(session: string, note: Pick<ClaimNote, 'call' | 'uncertain'>): void {
    if (!this.#journal?.isWhole) this.#journal = this.#writeJournal()
    const { file, bytes } = this.#journal
    new Claim(this.folder, session).hold({ ...note, journal: basename(file), bytes, scannedAt: this.scannedAt })
  }

  /** Tells other processes, here or in a folder above, that a command is running or that the last one ended just now. */
  markBusy(isBusy: boolean): void {
    const untilMs = Date.now() + (isBusy ? busyAheadMs : 0)
    touch(this.#mark, untilMs)
    for (const folder of this.#outerMarks.filter((folder) => existsSync(folder))) {
      // With this ending, the workspaces beside this one know that the mark is not about them.
      const mark = join(folder, `${this.#id}${innerEnding}`)
      try {
        writeFileSync(mark, '')
      } catch {
        // That store has just been removed, or the disk is full, which its own process reports.
      }
      touch(mark, untilMs)
    }
  }

  othersBusySince(timeMs: number): boolean {
    const marksIn = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name))
    const here = marksIn(dirname(this.#mark)).filter((mark) => mark !== this.#mark)
    const above = this.#outerMarks.flatMap(marksIn).filter((mark) => !mark.endsWith(innerEnding))
    return [...here, ...above].some((mark) => (modifiedAt(mark) ?? 0) > timeMs)
  }

  #writeJournal(): Journal {
    const journal = new Journal(join(this.folder, 'journals', randomUUID()))
    try {
      journal.append([...this.tree.entries()])
    } catch (error) {
      rmSync(journal.file, { force: true })
      throw error
    }
    // A process that still writes to one of these notices that it is gone, in `claim`.
    const claimed = namesIn(join(this.folder, 'claims')).map((session) => new Claim(this.folder, session).find()?.note)
    const needed = new Set(claimed.map((note) => (note as Partial<ClaimNote> | undefined)?.journal))
    for (const file of this.#journals()) {
      if (file !== journal.file && !needed.has(basename(file))) rmSync(file, { force: true })
    }
    return journal
  }

  /** Newest first. */
  #journals(): string[] {
    const files = namesIn(join(this.folder, 'journals')).map((name) => join(this.folder, 'journals', name))
    return files.sort((a, b) => (modifiedAt(b) ?? 0) - (modifiedAt(a) ?? 0))
  }

  #hints(): Map<string, Entry> | undefined {
    const [newest] = this.#journals()
    try {
      return newest === undefined ? undefined : readJournal(newest)
    } catch {
      // Every file is read instead.
      return undefined
    }
  }

  /** The file `garbage` has a line for each scan that replaced content, with the size of that content. */
  #countGarbage(differences: Difference[]): void {
    const replaced = differences.filter(({ before, after }) => before?.object && before.object !== after?.object)
    const bytes = replaced.reduce((sum, { before }) => sum + (before?.size ?? 0), 0)
    if (bytes > 4096) appendFileSync(join(this.folder, 'garbage'), `${bytes}\n`)
  }

  #garbageBytes(): number {
    const file = join(this.folder, 'garbage')
    const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []
    return lines.reduce((sum, line) => sum + (Number(line) || 0), 0)
  }

  #removeLeftovers(): void {
    const olderThan = (folder: string, ageMs: number): string[] =>
      namesIn(folder)
        .map((name) => join(folder, name))
        .filter((path) => Date.now() - (modifiedAt(path) ?? Date.now()) > ageMs)
    for (const mark of olderThan(dirname(this.#mark), dayMs)) rmSync(mark, { force: true })
    for (const store of olderThan(dirname(this.folder), unusedStoreMs)) removeUnclaimed(store)
  }
}
