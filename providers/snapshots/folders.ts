import { readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { FolderChanges } from '../../seams/file-state.ts'
import { lstat } from '../disk.ts'

/** Folders and their modes, which git does not keep. */
export type Folders = [path: string, mode: number][]

/** The folders above these files, and those beside them that hold no file at all. */
export function foldersOf(root: string, files: Iterable<string>, isLeft: (path: string) => boolean): Folders {
  const full = new Set(['.'])
  for (const file of files) for (let at = dirname(file); !full.has(at); at = dirname(at)) full.add(at)
  const bare = [...full].flatMap((folder) =>
    (entriesOf(join(root, folder)) ?? []).flatMap(({ name, isFolder }) => {
      const path = join(folder, name)
      return (isFolder && !full.has(path) && !isLeft(path) && bareTree(root, path)) || []
    }),
  )
  full.delete('.')
  return [...full, ...bare].map((path) => [path, (lstat(join(root, path))?.mode ?? 0o755) & 0o7777])
}

export function folderChanges(root: string, before: Folders, after: Folders): Omit<FolderChanges, 'call'> {
  const old = new Map(before)
  const now = new Map(after)
  const isChanged = ([path, mode]: Folders[number]): boolean =>
    now.has(path) ? now.get(path) !== mode : !lstat(join(root, path))?.isDirectory()
  return {
    created: [...now.keys()].filter((path) => !old.has(path)),
    before: before.filter(isChanged).map(([path, mode]) => ({ path, mode })),
  }
}

/** A folder and those under it, unless any holds a file. */
function bareTree(root: string, folder: string): string[] | undefined {
  const entries = entriesOf(join(root, folder))
  if (!entries?.every(({ isFolder }) => isFolder)) return undefined
  let found = [folder]
  for (const { name } of entries) {
    const below = bareTree(root, join(folder, name))
    if (!below) return undefined
    found = found.concat(below)
  }
  return found
}

function entriesOf(folder: string): { name: string; isFolder: boolean }[] | undefined {
  try {
    return readdirSync(folder, { withFileTypes: true }).map((entry) => ({
      name: entry.name,
      isFolder: entry.isDirectory(),
    }))
  } catch {
    return undefined
  }
}
