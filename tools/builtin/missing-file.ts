import { posix } from 'node:path'
import { misspelling } from '../../base/nearest.ts'
import { displayPath, isInside } from '../../base/paths.ts'
import { DshError } from '../../kernel/index.ts'
import type { FileSystem } from '../../seams/fs.ts'

const maxEntries = 5000

/** The error for a path that does not exist. In the workspace it suggests a name that looks the same. */
export async function notFound(fs: FileSystem, real: string, message: string): Promise<DshError> {
  const similar = isInside(fs.root, real) ? await similarPath(fs, real) : undefined
  if (similar === undefined) return new DshError('file-not-found', message)
  // The difference may be invisible, so what is not ASCII is spelt out as a program can write it.
  const spelt = JSON.stringify(displayPath(fs.root, similar)).replace(
    /[^ -~]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
  const plain = displayPath(fs.root, similar)
  const hint = spelt === `"${plain}"` ? plain : `${plain} (in a program: ${spelt})`
  return new DshError('file-not-found', `${message}. Did you mean ${hint}?`)
}

async function similarPath(fs: FileSystem, path: string): Promise<string | undefined> {
  if (await fs.stat(path)) return path
  const folder = await similarPath(fs, posix.dirname(path))
  if (folder === undefined || (await fs.stat(folder))?.kind !== 'folder') return undefined
  const names = (await fs.entries?.(folder).catch(() => undefined)) ?? []
  const wanted = posix.basename(path)
  const byLook = new Map(names.slice(0, maxEntries).map((name) => [lookOf(name), name]))
  const name = names.includes(wanted)
    ? wanted
    : (byLook.get(lookOf(wanted)) ?? byLook.get(misspelling(lookOf(wanted), byLook.keys()) ?? ''))
  return name === undefined ? undefined : posix.join(folder, name)
}

/** Equal for names that differ only in letter case, accents, invisible characters, or kinds of space, quote and dash. */
function lookOf(name: string): string {
  return name
    .normalize('NFKD')
    .replace(/[\p{M}\p{Cf}]/gu, '')
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/\p{Pd}/gu, '-')
    .trim()
    .toLowerCase()
}
