import { existsSync, statfsSync } from 'node:fs'
import { access, constants } from 'node:fs/promises'
import { dirname } from 'node:path'
import { messageOf } from '../../kernel/index.ts'
import { lstat } from '../disk.ts'
import { storeFolder } from './claims.ts'
import type { Place } from './store.ts'
import { maxFileBytes } from './tree.ts'

/** Whether the store could take a file of the largest size that is kept. It writes nothing. */
export async function checkStore({ root, home }: Place): Promise<{ problem?: string }> {
  let nearest = storeFolder(home, root)
  while (!existsSync(nearest)) nearest = dirname(nearest)
  if (!lstat(`${nearest}/`)?.isDirectory()) return { problem: `${nearest} is not a folder` }
  try {
    await access(nearest, constants.W_OK)
    const { bavail, bsize } = statfsSync(nearest)
    const freeBytes = bavail * bsize
    if (freeBytes >= maxFileBytes) return {}
    return { problem: `the disk of ${nearest} has only ${Math.floor(freeBytes / 2 ** 20)} MB free` }
  } catch (error) {
    return { problem: messageOf(error) }
  }
}
