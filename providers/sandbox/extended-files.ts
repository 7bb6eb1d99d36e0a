import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { isInside } from '../../base/paths.ts'
import type { Confinement } from '../../seams/subprocess.ts'
import { resolved } from './guards.ts'
import { readPlainFile } from './plain-file.ts'

/** The arguments for bwrap that show a command a longer copy of each file. One that is not a plain file stays as it is. */
export function extendedFileMounts({ extended = [], hidden }: Confinement, scratch: string): string[] {
  return extended.flatMap(({ path, text }) => {
    // The copy must not show what the command could not read otherwise.
    if (resolved(path) !== path || hidden.some((other) => isInside(other, path))) return []
    try {
      const copy = join(scratch, `extended-${randomUUID()}`)
      writeFileSync(copy, Buffer.concat([readPlainFile(path), Buffer.from(text)]))
      return ['--ro-bind', copy, path]
    } catch {
      return []
    }
  })
}
