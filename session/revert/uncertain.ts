// Which of the agent's changes an undo holds back, although it could revert them.
import { absolutePath, isInside } from '../../base/paths.ts'
import type { FileSystem } from '../../seams/fs.ts'
import type { Reverted } from '../../seams/undo.ts'
import type { Effects, Made } from '../changes.ts'
import { historiesOf, type ReasonToStay } from './plan.ts'

/** A file's changes up to its last uncertain one are all doubtful, since reverting them would revert that one too. */
export function splitByCertainty(made: Made[]): { certain: Made[]; doubtful: Made[] } {
  const doubtful = new Set(made.filter(({ uncertain }) => uncertain))
  for (const { changes } of historiesOf(made)) {
    const count = changes.findLastIndex(({ uncertain }) => uncertain) + 1
    for (const one of changes.slice(0, count)) doubtful.add(one)
  }
  return { certain: made.filter((one) => !doubtful.has(one)), doubtful: made.filter((one) => doubtful.has(one)) }
}

export function listUncertain(made: Made[]): NonNullable<Reverted['uncertain']> {
  const reasons = new Map<string, string>()
  for (const one of made) {
    if (!one.uncertain) continue
    if (one.kind === 'move') reasons.set(one.to, `${one.uncertain}; it was moved from ${one.from}`)
    else reasons.set(one.kind === 'file' ? one.change.path : `${one.path}/`, one.uncertain)
  }
  return [...reasons].map(([path, reason]) => ({ path, reason }))
}

/** The paths whose content is gone, or cut short, with no copy kept. */
export async function findLost(fs: FileSystem, { made, unwatched }: Effects): Promise<string[]> {
  const lost = historiesOf(made).flatMap(({ path, first, changes }) => {
    const { before } = first.change
    if (!before?.unkept) return []
    const isGone = changes.some(
      ({ change: { after } }) => !after || (!after.folder && sizeOf(after) < (before.size ?? 0)),
    )
    return isGone ? path : []
  })
  for (const path of unwatched) if (!(await fs.stat(absolutePath(fs.root, path)))) lost.push(path)
  return lost
}

function sizeOf({ size, text = '' }: { size?: number; text?: string }): number {
  return size ?? Buffer.byteLength(text)
}

/** After `gzip big.log`, the new file is the only copy. A file tool can have copied only what the agent has read. */
export function spareOnlyCopies(lost: string[], { read }: Effects): ReasonToStay | undefined {
  if (lost.length === 0) return undefined
  const wasRead = read.some((path) => lost.some((gone) => isInside(gone, path)))
  const names = `${lost.slice(0, 3).join(', ')}${lost.length > 3 ? ' and others' : ''}`
  return (changes) => {
    const mayBeCopy = wasRead || changes.some(({ byTool }) => !byTool)
    return mayBeCopy ? `it is new, and was left because it may be the only copy of ${names}` : undefined
  }
}
