// The sandbox hides each secret file with a mount of its own, and the time that it takes to start grows with the
// square of their number: 0.4 s for 500, and 15 s for 2,900. So where there are very many, it hides whole folders.
import { dirname } from 'node:path'
import { isInside } from '../../base/paths.ts'
import { DshError } from '../../kernel/index.ts'

const comfortableCount = 300
const maxCount = 2000

/** Folders to hide in place of the files in them: as deep as possible, and never `root` or a folder above it. */
export function crowdedFolders(files: string[], root: string): string[] {
  let folders: string[] = []
  let rest = files
  while (rest.length + folders.length > comfortableCount) {
    const counts = countByFolder([...rest, ...folders], root)
    const most = counts.reduce((largest, [, count]) => Math.max(largest, count), 0)
    if (most < 2) break
    const candidates = counts.filter(([, count]) => count > most / 2).map(([folder]) => folder)
    const deepest = candidates.reduce((best, folder) => (folder.length > best.length ? folder : best))
    folders = [...folders.filter((folder) => !isInside(deepest, folder)), deepest]
    rest = rest.filter((file) => !isInside(deepest, file))
  }
  if (rest.length + folders.length <= maxCount) return folders
  throw new DshError(
    'too-many-secrets',
    `The sandbox would have to hide ${rest.length + folders.length} files and folders at the top of the workspace, and can hide ${maxCount}. Move them into one folder, or, if they are not secret, except them, as in policy.config.secrets: ['!*.key'].`,
  )
}

function countByFolder(paths: string[], root: string): [folder: string, count: number][] {
  const counts = new Map<string, number>()
  for (const path of paths) {
    for (let folder = dirname(path); !isInside(folder, root); folder = dirname(folder))
      counts.set(folder, (counts.get(folder) ?? 0) + 1)
  }
  return [...counts]
}

export function describeCrowded(folders: string[]): string {
  return `The sandbox hides ${folders.slice(0, 10).join(', ')} whole, because so many files there are named like secrets. If they are not secret, the user can except them, as in policy.config.secrets: ['!*.key'].`
}
