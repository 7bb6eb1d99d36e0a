import { existsSync, lstatSync, readdirSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { codeOf } from '../../../kernel/index.ts'

const blockBytes = 512

/** The room that the home folder takes on disk, and how to get some back. */
export function describeHomeSize(home: string): string {
  const counted = new Set<number>()
  const sessions = bytesUnder(join(home, 'sessions'), counted) + bytesUnder(join(home, 'values'), counted)
  const snapshots = bytesUnder(join(home, 'snapshots'), counted)
  const total = sessions + snapshots + bytesUnder(existsSync(home) ? realpathSync(home) : home, counted)
  const parts = `sessions ${megabytes(sessions)}, snapshots ${megabytes(snapshots)}`
  return `${megabytes(total)} (${parts}). To delete old sessions: dsh sessions --delete-older-than DAYS`
}

function megabytes(bytes: number): string {
  return `${(bytes / 2 ** 20).toFixed(1)} MB`
}

/** Each file counts once, however many names it has. */
function bytesUnder(path: string, counted: Set<number>): number {
  try {
    const stat = lstatSync(path)
    if (counted.has(stat.ino)) return 0
    counted.add(stat.ino)
    const names = stat.isDirectory() ? readdirSync(path) : []
    return names.reduce((sum, name) => sum + bytesUnder(join(path, name), counted), stat.blocks * blockBytes)
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'EACCES') return 0
    throw error
  }
}
