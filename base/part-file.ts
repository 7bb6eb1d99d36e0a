import { createHash } from 'node:crypto'
import { basename, dirname, join } from 'node:path'

/** Where a file is written before it takes its name. It is fixed, so that a resumed write clears what a crash left. */
export function partOf(path: string): string {
  const name = basename(path)
  // A long name is shortened to leave room. Two such files may be written at once, so a hash keeps them apart.
  const short = name.length > 60 ? createHash('sha256').update(name).digest('hex').slice(0, 32) : name
  return join(dirname(path), `.${short}.dsh-part`)
}
