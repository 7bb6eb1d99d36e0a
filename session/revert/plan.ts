// Works out how to take changes back, and touches nothing. Undo gives it what the agent did, and redo what an undo did.
//
// A move changes what later paths mean, so the changes are cut into runs at each move. The runs are taken from last to
// first, on a tree that shows the disk as it will be by then. Within a run, each file goes straight to its first state.
import { posix } from 'node:path'
import { printablePath } from '../../base/path-bytes.ts'
import { codeOf } from '../../kernel/index.ts'
import type { FileState } from '../../seams/events.ts'
import type { FileSystem } from '../../seams/fs.ts'
import type { Reverted } from '../../seams/undo.ts'
import type { Made, MadeToFile } from '../changes.ts'
import { isSameContent } from './content.ts'
import { type PlannedStep, StepList } from './steps.ts'
import { type Entry, PlannedTree } from './tree.ts'

export interface Plan extends Pick<Reverted, 'restored' | 'removed' | 'remaining'> {
  steps: PlannedStep[]
  moved: { from: string; to: string }[]
  /** Files that hold somebody else's work. The steps overwrite them, so they need `--force`. */
  conflicts: string[]
  /** Why the steps cannot be carried out, even with `--force`. */
  obstacles: string[]
}

/** Gives the reason why a new file has to stay, if there is one. */
export type ReasonToStay = (changes: MadeToFile[]) => string | undefined

type FileHistory = { path: string; changes: MadeToFile[]; first: MadeToFile; last: MadeToFile }

const overwrittenByAgent =
  "somebody else's change was lost when the agent put the file back as it had been. dsh audit shows that change"
const unkeptWords = { ignored: 'ignored', 'too-large': 'too large', unreadable: 'unreadable' }

export async function planRevert(fs: FileSystem, made: Made[], reasonToStay?: ReasonToStay): Promise<Plan> {
  const planner = new Planner(fs, reasonToStay)
  let end = made.length
  for (const [index, one] of [...made.entries()].reverse()) {
    if (one.kind !== 'move') continue
    await planner.revertRun(made.slice(index + 1, end))
    await planner.moveBack(one)
    end = index
  }
  await planner.revertRun(made.slice(0, end))
  return planner.finish()
}

export function historiesOf(made: Made[]): FileHistory[] {
  const byPath = new Map<string, FileHistory>()
  for (const one of made) {
    if (one.kind !== 'file') continue
    const history = byPath.get(one.change.path) ?? { path: one.change.path, changes: [], first: one, last: one }
    history.changes.push(one)
    history.last = one
    byPath.set(history.path, history)
  }
  return [...byPath.values()]
}

class Planner {
  readonly #tree: PlannedTree
  readonly #steps: StepList
  readonly #reasonToStay: ReasonToStay | undefined
  readonly #plan: Plan = {
    steps: [],
    restored: [],
    removed: [],
    moved: [],
    remaining: [],
    conflicts: [],
    obstacles: [],
  }
  readonly #folders = { restored: [] as string[], removed: [] as string[] }
  /** Folders that were created, and that go as soon as they are empty. */
  readonly #newFolders = new Set<Entry>()
  readonly #leftPaths = new Set<string>()

  constructor(fs: FileSystem, reasonToStay?: ReasonToStay) {
    this.#tree = new PlannedTree(fs)
    this.#steps = new StepList(this.#tree)
    this.#reasonToStay = reasonToStay
  }

  async revertRun(run: Made[]): Promise<void> {
    const histories = historiesOf(run)
    const files = histories.filter((history) => !endsAsItBegan(history))
    for (const { path } of histories.filter((history) => endsAsItBegan(history) && hasGap(history)))
      this.#plan.remaining.push(printablePath(`${path}: ${overwrittenByAgent}`))
    const folders = new Map<string, number | null>()
    for (const one of run) if (one.kind === 'folder' && !folders.has(one.path)) folders.set(one.path, one.before)

    for (const file of files) if (!file.first.change.before) await this.#attempt(file.path, () => this.#remove(file))
    for (const [path, mode] of folders) if (mode === null) await this.#attempt(path, () => this.#noteNewFolder(path))
    await this.#removeEmptyFolders()
    // Two of the paths may be names of one file, which must end with the content that it had first.
    for (const file of files.toReversed()) {
      const { before } = file.first.change
      if (before) await this.#attempt(file.path, () => this.#restore(file, before))
    }
    for (const [path, mode] of folders)
      if (mode !== null) await this.#attempt(path, () => this.#restoreFolder(path, mode))
  }

  moveBack({ from, to }: { from: string; to: string }): Promise<void> {
    return this.#attempt(to, async () => {
      const entry = await this.#tree.find(to)
      const there = await this.#tree.find(from)
      if (!entry) return there ? undefined : this.#leave(from, `it was moved to ${to}, and is no longer there`)
      const isEmptyFolder = there?.kind === 'folder' && !(await this.#tree.anyChild(there))
      if ((there && !isEmptyFolder) || (await this.#steps.obstacleAbove(from)))
        return this.#leave(to, `it was moved here from ${from}, where something else is now in the way`)
      if (there) this.#steps.remove(there)
      await this.#steps.move(entry, from)
      this.#plan.moved.push({ from: to, to: from })
    })
  }

  finish(): Plan {
    const { restored, removed, conflicts } = this.#plan
    return {
      ...this.#plan,
      steps: this.#steps.finish(),
      restored: namesOf(restored.toReversed(), this.#folders.restored),
      removed: namesOf(removed, this.#folders.removed),
      conflicts: [...new Set(conflicts)].sort(),
      remaining: this.#plan.remaining.toSorted(),
    }
  }

  async #remove(file: FileHistory): Promise<void> {
    const now = await this.#tree.find(file.path)
    if (!now) return void this.#plan.removed.push(file.path)
    const { after } = file.last.change
    if (after?.unkept) return this.#leave(file.path, `it is new but ${unkeptWords[after.unkept]}, so it was left`)
    if (now.kind === 'folder' || now.kind === 'device') return this.#leave(file.path, `it is now a ${now.kind}`)
    const reason = this.#reasonToStay?.(file.changes)
    if (reason) return this.#leave(file.path, reason)
    await this.#noteConflict(file, now)
    this.#steps.remove(now)
    this.#plan.removed.push(file.path)
  }

  async #restore(file: FileHistory, before: FileState): Promise<void> {
    const { path, first, last, changes } = file
    if (before.unkept) {
      const verb = last.change.after ? 'changed' : 'removed'
      return this.#leave(path, `it was ${verb}, and no copy was kept because it was ${unkeptWords[before.unkept]}`)
    }
    const now = await this.#tree.find(path)
    const inside = now?.kind === 'folder' ? await this.#tree.anyChild(now) : undefined
    const obstacle = now?.kind === 'device' ? now : (inside ?? (await this.#steps.obstacleAbove(path)))
    if (obstacle) return this.#noteObstacle(path, obstacle)
    if (!(await this.#tree.matches(now, before))) {
      await this.#noteConflict(file, now?.kind === 'folder' ? null : now)
      if (now?.kind === 'folder') this.#steps.remove(now)
      // A command may have made the file a hard link to another, which writing in place would overwrite too.
      await this.#steps.write(path, before, { owner: first.owner, inPlace: changes.every(({ byTool }) => byTool) })
    }
    this.#plan.restored.push(path)
  }

  /** Somebody else's work may have been done after the changes, or between two of them. */
  async #noteConflict(file: FileHistory, now: Entry | null): Promise<void> {
    const { path, changes, last } = file
    // A file that cannot be read cannot be kept either, and that must show before it is planned away.
    if (now) await this.#tree.hashOf(now)
    const isUnbroken = !hasGap(file) && !changes.some(({ change }) => change.late)
    const { before, after } = last.change
    // A crash may have come between logging the last change and making it.
    const isExpected = after?.unkept
      ? !now || now.size === after.size
      : (await this.#tree.matches(now, after)) || (await this.#tree.matches(now, before))
    if (!isUnbroken || !isExpected) this.#plan.conflicts.push(path)
  }

  /** The user can move a file of their own out of the way. What this plan itself leaves must not block it for good. */
  async #noteObstacle(path: string, obstacle: Entry): Promise<void> {
    const name = this.#tree.pathOf(obstacle)
    const isLeft = [...this.#leftPaths].some((left) => left === name || left.startsWith(`${name}/`))
    if (isLeft) this.#leave(path, `it was not restored, because ${name} is in the way`)
    else this.#plan.obstacles.push(printablePath(`${name} is in the way of ${path}`))
  }

  async #noteNewFolder(path: string): Promise<void> {
    const entry = await this.#tree.find(path)
    if (entry?.kind === 'folder') this.#newFolders.add(entry)
  }

  async #removeEmptyFolders(): Promise<void> {
    const folders = [...this.#newFolders].map((entry) => ({ entry, path: this.#tree.pathOf(entry) }))
    for (const { entry, path } of folders.sort((a, b) => b.path.length - a.path.length)) {
      await this.#attempt(path, async () => {
        if (!entry.parent || (await this.#tree.anyChild(entry))) return
        this.#steps.remove(entry)
        this.#newFolders.delete(entry)
        this.#folders.removed.push(path)
      })
    }
  }

  async #restoreFolder(path: string, mode: number): Promise<void> {
    const now = await this.#tree.find(path)
    if (now ? now.kind !== 'folder' : await this.#steps.obstacleAbove(path))
      return this.#leave(path, 'the folder was not restored, because a file is in the way')
    const folder = await this.#steps.folder(path)
    this.#steps.setFolderMode(folder, mode)
    this.#newFolders.delete(folder)
    if (now?.mode !== mode || !now.source) this.#folders.restored.push(path)
  }

  /** What cannot be read cannot be kept, so it is not touched. */
  async #attempt(path: string, plan: () => Promise<void>): Promise<void> {
    try {
      await plan()
    } catch (error) {
      if (codeOf(error) !== 'EACCES') throw error
      this.#leave(path, 'it cannot be read, so it was left')
    }
  }

  #leave(path: string, why: string): void {
    this.#leftPaths.add(path)
    this.#plan.remaining.push(printablePath(`${path}: ${why}`))
  }
}

function endsAsItBegan({ first, last }: FileHistory): boolean {
  const { before } = first.change
  const { after } = last.change
  return isSameContent(before, after) && (after?.mode ?? before?.mode) === before?.mode
}

/** Whether the file changed between two of its logged changes. */
function hasGap({ changes }: FileHistory): boolean {
  return changes.some(({ change }, index) => !follows(changes[index - 1], change.before))
}

function follows(previous: MadeToFile | undefined, state: FileState | null): boolean {
  if (!previous || state?.unkept) return true
  const { before, after } = previous.change
  return Boolean(after?.unkept) || isSameContent(after, state) || isSameContent(before, state)
}

/** The files, and those folders that no file stands for. */
function namesOf(files: string[], folders: string[]): string[] {
  const implied = new Set([...files, ...folders].map((path) => posix.dirname(path)))
  return [...new Set([...files, ...folders.filter((path) => !implied.has(path)).map((path) => `${path}/`)])]
}
