import { readdirSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'

const maxAgeMs = 30 * 24 * 60 * 60 * 1000

/** Deletes the generated SDK declarations that are a month old. Any that is still wanted is generated again. */
export function pruneCaches(home: string): void {
  const folder = join(home, 'cache', 'sdk')
  try {
    for (const name of readdirSync(folder)) {
      const file = join(folder, name)
      if (Date.now() - statSync(file).mtimeMs > maxAgeMs) rmSync(file, { force: true })
    }
  } catch {
    // There is no cache, or another process is pruning it. Neither is a reason to stop a session.
  }
}
