// Finds the files that a pattern means. What git ignores is left out, unless the pattern or the path names it.
import { posix } from 'node:path'
import { displayPath } from '../../base/paths.ts'
import { plural } from '../../base/text.ts'
import type { FileSystem } from '../../seams/fs.ts'
import { alternativesOf, namesIn, pathMatcher } from './patterns.ts'

export interface Found {
  /** Absolute, in no order. */
  files: string[]
  /** Those of them that git ignores. */
  ignored: string[]
  /** Why there are none, if there is more to it than that none exist. */
  cause?: string
}

interface Query {
  folder: string
  pattern: string
  /** The spellings of a file's path against which the pattern is tried. */
  spellings(file: string): string[]
  signal: AbortSignal
}

export async function findFiles(fs: FileSystem, query: Query): Promise<Found> {
  const { folder, pattern, signal } = query
  const visible = await fs.list(folder, signal)
  const files = matching(visible, pattern, query)
  const ignored = new Set<string>()
  const unnamed = new Set<string>()
  const alternatives = pattern.startsWith('!') ? [] : alternativesOf(pattern)
  for (const alternative of alternatives) {
    const { names, folder: start } = namesIn(alternative)
    const hasMatches = alternatives.length === 1 ? files.length > 0 : matching(files, alternative, query).length > 0
    if (hasMatches || (names.length === 0 && files.length > 0)) continue
    const candidates = matching(await listAll(fs, folder, start, signal), alternative, query)
    const shown = candidates.length > 0 ? withFolders(visible) : new Set<string>()
    for (const file of candidates) {
      const top = outermostIgnored(file, folder, shown)
      if (top === folder || names.includes(posix.basename(top))) ignored.add(file)
      else if (!/\/node_modules(\/|$)/.test(top)) unnamed.add(displayPath(fs.root, top))
    }
  }
  const all = [...files, ...ignored]
  return {
    files: all,
    ignored: [...ignored],
    cause: all.length > 0 ? undefined : await causeOf(fs, query, visible, unnamed),
  }
}

function matching(files: string[], pattern: string, { spellings }: Query, anyCase = false): string[] {
  const matches = pathMatcher(pattern, { anyCase })
  return files.filter((file) => spellings(file).some(matches))
}

/** Every file under `start`, ignored or not. No link is followed, because policy has judged only `folder`. */
async function listAll(fs: FileSystem, folder: string, start: string, signal: AbortSignal): Promise<string[]> {
  const path = posix.join(folder, start)
  if (start.split('/').includes('.git')) return []
  const isThere = (await fs.stat(path))?.kind === 'folder' && (await fs.realPath(path)) === path
  return isThere ? fs.list(path, signal, { ignored: true }) : []
}

function withFolders(files: string[]): Set<string> {
  const paths = new Set<string>()
  for (const file of files) for (let path = file; !paths.has(path); path = posix.dirname(path)) paths.add(path)
  return paths
}

/** The file itself, or the outermost folder above it, in which git shows nothing. */
function outermostIgnored(file: string, folder: string, shown: Set<string>): string {
  let top = file
  while (top !== folder && !shown.has(posix.dirname(top))) top = posix.dirname(top)
  return top
}

async function causeOf(
  fs: FileSystem,
  query: Query,
  visible: string[],
  ignored: Set<string>,
): Promise<string | undefined> {
  const { folder, pattern } = query
  const example = (files: string[]): string | undefined => files[0] && displayPath(fs.root, files[0])
  const { names, folder: start } = namesIn(pattern)
  if (names.includes('.git')) return '.git is never searched. Use read or bash.'
  if (ignored.size > 0)
    return `What matches is ignored by git: ${[...ignored].slice(0, 5).join(', ')}. Name it in the pattern or as path.`
  if ((await fs.realPath(posix.join(folder, start))) !== posix.join(folder, start))
    return `${start} is reached through a link, and links are not followed. Give it as path.`
  const named = posix.join(folder, pattern)
  // A pattern need not be a valid path.
  const stat = await fs.stat(named).catch(() => undefined)
  if (stat?.kind === 'link') return `${pattern} is a link, and links are not followed. Give it as path, or use read.`
  const fromFolder = { ...query, spellings: (file: string) => [...query.spellings(file), displayPath(folder, file)] }
  const inFolder = matching(visible, `${pattern.replace(/\/$/, '')}/**/*`, fromFolder)
  if (inFolder.length > 0) return `It names a folder with ${plural(inFolder.length, 'file')}. Add /** to get them.`
  const deeper = example(matching(visible, `**/${pattern.replace(/^\.\//, '')}`, query))
  if (deeper) return `It matches only at the top. With **/ before it, it would match ${deeper}.`
  const fromRoot = { ...query, spellings: (file: string) => [displayPath(fs.root, file)] }
  const withoutPath = folder !== fs.root && example(matching(visible, pattern, fromRoot))
  if (withoutPath) return `The pattern starts from path. Without path, it would match ${withoutPath}.`
  const extension = /^\.?(\w+)$/.exec(pattern)?.[1]
  const withExtension = extension && example(visible.filter((file) => file.endsWith(`.${extension}`)))
  if (withExtension) return `It must match a whole name. **/*.${extension} would match ${withExtension}.`
  const otherCase = example(matching(visible, pattern, query, true))
  return otherCase && `Letter case counts: there is ${otherCase}.`
}
