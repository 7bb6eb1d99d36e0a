// No copy is kept of ignored and large files. When one has gone, as after `gzip big.log`, a file that the agent made may
// be all that is left of it, and undo must not remove that.
import { posix } from 'node:path'
import { argsOf } from '../../base/call-tree.ts'
import { isObject } from '../../base/json.ts'
import { absolutePath, isInside } from '../../base/paths.ts'
import type { FileState } from '../../seams/events.ts'
import type { FileSystem } from '../../seams/fs.ts'
import type { Effects, MadeToFile } from '../changes.ts'
import { historiesOf, type ReasonToStay } from './plan.ts'

/** Content that is not kept, and is no longer where it was. */
export interface Loss {
  path: string
  size?: number
  /** Any new file may hold it. Otherwise only one that looks like a copy does. */
  isGrave: boolean
}

const cache = /(^|\/)(__pycache__|\.(pytest|mypy|ruff)_cache|node_modules)(\/|$)|\.pyc$/
const archive = /\.(tar|tgz|gz|bz2|xz|zst|zip|7z)$/
const packsThenDeletes = /\b(tar|zip|gzip|xz|zstd|7z)\s.*(\brm\s|\s-delete\b|--remove-files)/s
const left = 'it is new, and was left because it may be the only copy of'

/** A deletion is grave, unless it is that of a cache. A file that was written to and did not shrink is often only a log. */
export async function findLosses(fs: FileSystem, { made, unwatched }: Effects): Promise<Loss[]> {
  const losses = historiesOf(made).flatMap(({ path, first, changes }): Loss[] => {
    const { before } = first.change
    if (!before?.unkept) return []
    const isGone = changes.some(
      ({ change: { after } }) => !after || (!after.folder && sizeOf(after) < (before.size ?? 0)),
    )
    return isGone || before.size ? [{ path, size: before.size, isGrave: isGone && !cache.test(path) }] : []
  })
  for (const path of unwatched) if (!(await fs.stat(absolutePath(fs.root, path)))) losses.push({ path, isGrave: true })
  return losses
}

/** `later` are the losses of later turns, which stay lost when those turns are undone. */
export function spareOnlyCopies(own: Loss[], later: Loss[], effects: Effects): ReasonToStay {
  const all = [...own, ...later]
  const isDeletionUnseen = hasUnseenDeletion(effects)
  const grave = own.filter(({ isGrave }) => isGrave)
  // A file tool can have copied only what the agent has read.
  const wasRead = effects.read.some((path) => grave.some((loss) => isInside(loss.path, path)))
  return (changes) => {
    const byCommand = changes.some(({ byTool }) => !byTool)
    if (grave.length > 0 && (wasRead || byCommand)) return `${left} ${namesOf(grave)}`
    if (!byCommand) return undefined
    const resembled = all.filter((loss) => looksLikeCopy(changes, loss))
    if (resembled.length > 0) return `${left} ${namesOf(resembled)}`
    const isArchive = changes.some(({ change }) => archive.test(change.path))
    return isArchive && isDeletionUnseen ? `${left} what the command deleted` : undefined
  }
}

function namesOf(losses: Loss[]): string {
  const names = losses.slice(0, 3).map(({ path }) => path)
  return names.join(', ') + (losses.length > 3 ? ' and others' : '')
}

/** A command packed files and then deleted some, yet no deletion is logged. So it was in an ignored folder. */
function hasUnseenDeletion({ made, calls }: Effects): boolean {
  if (made.some((one) => one.kind === 'file' && !one.change.after)) return false
  return calls.map(argsOf).some((args) => isObject(args) && packsThenDeletes.test(String(args.command)))
}

/** It has the size of what was lost, or is named after it, or is an archive from before a grave loss. */
function looksLikeCopy(changes: MadeToFile[], loss: Loss): boolean {
  return changes.some(({ change: { path, after } }) => {
    if (!after || after.link !== undefined) return false
    const isNamedAfter = posix.basename(path).startsWith(`${posix.basename(loss.path)}.`)
    return isNamedAfter || sizeOf(after) === loss.size || (loss.isGrave && archive.test(path))
  })
}

function sizeOf({ size, text = '' }: FileState): number {
  return size ?? Buffer.byteLength(text)
}
