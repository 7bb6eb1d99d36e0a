// Finds the Markdown files of skills, commands and subagents. Links are followed, and files that git ignores count.

import { readdir } from 'node:fs/promises'
import { homedir } from 'node:os'
import { posix } from 'node:path'
import { type Injected, messageOf } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import { type Markdown, parseMarkdown } from './front-matter.ts'
import { projectFolders, readHomeFile, readProjectFile } from './guidance.ts'
import { displayPath } from './paths.ts'
import { collect } from './process-output.ts'
import { isFolder } from './stat.ts'
import { compareText } from './text.ts'

export interface Definition {
  /** As the user is shown it. */
  file: string
  /** The path below its folder, without `.md`. */
  stem: string
  markdown: Markdown
}

const maxDepth = 5
const findScript = `find -L . -mindepth 1 -maxdepth ${maxDepth} '(' -name '.*' -o -name node_modules ')' -prune -o -iname '*.md' -print0`

/** The Markdown files under a folder of the project, relative to it. The folder may be on another machine. */
export async function listProjectMarkdown(
  { fs, subprocess }: Injected<'fs' | 'subprocess'>,
  folder: string,
): Promise<string[]> {
  if (!(await fs.stat(folder))) return []
  // `fs.list` would miss what lies behind a link.
  const child = await subprocess.spawn({ argv: ['/bin/sh', '-c', `exec ${findScript}`], cwd: folder })
  const { stdout, timedOut } = await collect(child, { timeoutMs: 10_000 })
  if (timedOut) throw new Error('it could not be listed in 10 s.')
  const paths = stdout.toString().split('\0').slice(0, -1)
  return paths.map((path) => path.slice('./'.length)).sort(compareText)
}

/** The Markdown files under a folder on this machine, relative to it. */
export async function listHomeMarkdown(folder: string, depth = maxDepth): Promise<string[]> {
  if (depth === 0 || !isFolder(folder)) return []
  const names = (await readdir(folder)).filter((name) => !name.startsWith('.') && name !== 'node_modules')
  const lists = names.sort(compareText).map(async (name) => {
    if (/\.md$/i.test(name)) return [name]
    return (await listHomeMarkdown(posix.join(folder, name), depth - 1)).map((path) => `${name}/${path}`)
  })
  return (await Promise.all(lists)).flat()
}

/** The user's definitions, then those from the repository's root down, so that a later one should override. */
export async function readDefinitions(
  ctx: Injected<'fs' | 'subprocess' | 'environment'>,
  agent: Agent,
  kind: 'commands' | 'agents',
  warn: (message: string) => void,
): Promise<Definition[]> {
  const { fs } = ctx
  const own = [posix.join(homedir(), '.claude', kind), posix.join(ctx.environment.home, kind)]
  const above = await projectFolders(fs)
  const project = above.flatMap((folder) => ['.claude', '.dsh'].map((name) => posix.join(folder, name, kind)))
  const skip = (path: string) => (error: unknown) => void warn(`${path} is skipped: ${messageOf(error)}`)
  const definitions: Definition[] = []
  for (const folder of new Set([...own, ...project])) {
    const isOwn = own.includes(folder)
    const listing = isOwn ? listHomeMarkdown(folder) : listProjectMarkdown(ctx, folder)
    for (const name of (await listing.catch(skip(folder))) ?? []) {
      if (/(^|\/)readme\.md$/i.test(name)) continue
      const path = posix.join(folder, name)
      const file = displayPath(fs.root, path)
      const text = await (isOwn ? readHomeFile(path) : readProjectFile(fs, agent, above[0], path)).catch(skip(file))
      const markdown = text === undefined ? undefined : await parseMarkdown(text).catch(skip(file))
      if (markdown) definitions.push({ file, stem: name.slice(0, -'.md'.length), markdown })
    }
  }
  return definitions
}
