// The changes that may not be the agent's, which only a forced undo reverts.
import type { Reverted } from '../../seams/undo.ts'
import type { Made } from '../changes.ts'
import { historiesOf } from './plan.ts'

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
