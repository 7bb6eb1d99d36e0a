import { lstatSync, mkdirSync, unlinkSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import writeFileAtomic from 'write-file-atomic'

/**
 * Replaces a file in one step, so that no reader sees half of it. Only the owner can read the file and the folders
 * made for it. Nothing is synced: a caller that must survive a power cut syncs the file afterwards.
 */
export function writePrivate(file: string, content: string | Buffer): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
  // The library would write through a link, and a workspace may hold one that leads anywhere.
  if (lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()) unlinkSync(file)
  writeFileAtomic.sync(file, '', {
    mode: 0o600,
    fsync: false,
    // The library takes a partial write, as on a full disk, for success. writeFileSync writes everything or throws.
    tmpfileCreated: (temporary) => writeFileSync(temporary, content),
  })
}
