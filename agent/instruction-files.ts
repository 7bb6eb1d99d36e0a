// Gathers the files of instructions in the order in which the model reads them. Each is followed by what it imports.
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { posix } from 'node:path'
import { isWithheld, projectFolders, readHomeFile, readProjectFile } from '../base/guidance.ts'
import { isInside } from '../base/paths.ts'
import { type Injected, messageOf } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import { findImports, type Import } from './instruction-imports.ts'

type Needs = Injected<'fs' | 'environment'>

export interface InstructionFile {
  name: string
  text: string
}

/** A folder of the user's or of the project's, with the rules for reading from it. */
interface Source {
  /** The first group of which a file exists is the one that is read. */
  candidates: string[][]
  home: string
  nameOf(path: string): string
  exists(path: string): Promise<boolean>
  read(path: string): Promise<string | undefined>
  /** Throws if policy would ask before the file is read. */
  readImport(path: string): Promise<string | undefined>
}

const maxDepth = 5
const maxFiles = 100

export async function readInstructions(
  ctx: Needs,
  agent: Agent,
  warn: (message: string) => void,
): Promise<InstructionFile[]> {
  const folders = await projectFolders(ctx.fs)
  const sources = [homeSource(ctx, agent), ...folders.map((folder) => projectSource(ctx, agent, folders[0], folder))]
  const files: InstructionFile[] = []
  const seen = new Set<string>()

  async function add(source: Source, { path, isSurelyPath }: Import, depth: number): Promise<void> {
    if (seen.has(path) || (!isSurelyPath && !(await source.exists(path)))) return
    const name = source.nameOf(path)
    const leaveOut = (reason: string): void => warn(`${name} is left out of the prompt: ${reason}`)
    if (depth > maxDepth || (depth > 0 && files.length >= maxFiles))
      return leaveOut(`imports go at most ${maxDepth} deep, and to ${maxFiles} files.`)
    let text: string | undefined
    try {
      text = (await (depth === 0 ? source.read(path) : source.readImport(path)))?.trim()
    } catch (error) {
      return leaveOut(messageOf(error))
    }
    seen.add(path)
    if (text === undefined && depth > 0) leaveOut('it is imported, and does not exist.')
    if (!text) return
    // CLAUDE.md and GEMINI.md are often copies of each other.
    if (!files.some((file) => file.text === text)) files.push({ name, text })
    for (const found of findImports(text, posix.dirname(path), source.home)) await add(source, found, depth + 1)
  }

  for (const source of sources) {
    for (const path of await firstPresent(source)) await add(source, { path, isSurelyPath: true }, 0)
  }
  return files
}

async function firstPresent({ candidates, exists }: Source): Promise<string[]> {
  for (const group of candidates) {
    if ((await Promise.all(group.map(exists))).includes(true)) return group
  }
  return []
}

function homeSource({ environment }: Needs, agent: Agent): Source {
  const others = ['.claude/CLAUDE.md', '.codex/AGENTS.md', '.gemini/GEMINI.md'].map((name) =>
    posix.join(homedir(), name),
  )
  const own = (name: string): string => posix.join(environment.home, name)
  const folders = [environment.home, ...others.map((path) => posix.dirname(path))]
  return {
    candidates: [[own('AGENTS.md')], [own('CLAUDE.md'), own('GEMINI.md')], ...others.map((path) => [path])],
    home: homedir(),
    nameOf: (path) => path,
    exists: async (path) => existsSync(path),
    read: readHomeFile,
    async readImport(path) {
      // These folders also hold credentials, so only Markdown is taken from them.
      if (!/\.md$/i.test(path) || !folders.some((folder) => isInside(folder, path)))
        throw new Error('your own instructions can import only Markdown from their own folder. Link it there.')
      if (!isInside(environment.home, path) && isWithheld(agent, path))
        throw new Error('it is a secret file, or a deny rule covers it.')
      return readHomeFile(path)
    },
  }
}

function projectSource({ fs, environment }: Needs, agent: Agent, top: string, folder: string): Source {
  const groups = [['AGENTS.md'], ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md', 'GEMINI.md']]
  return {
    candidates: groups.map((names) => names.map((name) => posix.join(folder, name))),
    home: fs.home,
    nameOf: (path) => (isInside(top, path) ? posix.relative(fs.root, path) : path),
    async exists(path) {
      const found = await fs.stat(path).catch(() => undefined)
      return found !== undefined && found.kind !== 'folder'
    },
    read: (path) => readProjectFile(fs, agent, top, path),
    async readImport(path) {
      const real = await fs.realPath(path)
      const open = [folder, ...(environment.addedFolders ?? [])].find((each) => isInside(each, real))
      if (!open) throw new Error('it is outside the workspace. Copy it in, or open its folder with --add-dir.')
      return readProjectFile(fs, agent, open, path)
    },
  }
}
