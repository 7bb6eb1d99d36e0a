// Keeps the files of a draft in the tab's own storage, so that they outlast a reload and go when the tab does. That
// storage is small. Of a file that does not fit, only the name is kept, so that the user can be told.
import { decode, encode } from './attachments.tsx'

interface StoredFile {
  name: string
  base64?: string
}

/** Browsers allow a tab about five million characters. The rest is left for the text of the drafts. */
const maxStoredChars = 4_000_000
const latest = new Map<string, File[]>()
const keyOf = (draft: string): string => `files ${draft}`

/** `lost` names the files that could not be kept. */
export function loadFiles(draft: string): { files: File[]; lost: string[] } {
  const stored: StoredFile[] = JSON.parse(sessionStorage.getItem(keyOf(draft)) ?? '[]')
  return {
    files: stored.flatMap(({ name, base64 }) => (base64 === undefined ? [] : decode({ name, base64 }))),
    lost: stored.flatMap(({ name, base64 }) => (base64 === undefined ? name : [])),
  }
}

export async function storeFiles(draft: string, files: File[]): Promise<void> {
  latest.set(draft, files)
  // The names go first, because the page may be reloaded while the files are read.
  const stored: StoredFile[] = files.map(({ name }) => ({ name }))
  sessionStorage.setItem(keyOf(draft), JSON.stringify(stored))
  let room = maxStoredChars - Object.values<string>(sessionStorage).reduce((sum, { length }) => sum + length, 0)
  for (const [index, file] of files.entries()) {
    const chars = Math.ceil(file.size / 3) * 4
    if (chars > room) continue
    room -= chars
    stored[index] = await encode(file).catch(() => ({ name: file.name }))
  }
  if (latest.get(draft) === files) sessionStorage.setItem(keyOf(draft), JSON.stringify(stored))
}
