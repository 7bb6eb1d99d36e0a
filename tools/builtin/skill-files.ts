import { existsSync } from 'node:fs'
import { readdir, realpath } from 'node:fs/promises'
import { homedir } from 'node:os'
import { posix } from 'node:path'
import { describeIgnored, firstLine, parseMarkdown } from '../../base/front-matter.ts'
import { isWithheld, projectFolders, readHomeFile, readProjectFile } from '../../base/guidance.ts'
import { listHomeMarkdown, listProjectMarkdown } from '../../base/markdown-folders.ts'
import { displayPath, isInside } from '../../base/paths.ts'
import { templateOf } from '../../base/prompt-commands.ts'
import { brief, compareText } from '../../base/text.ts'
import { DshError, type Injected, messageOf } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'

type Needs = Injected<'fs' | 'subprocess' | 'environment'>

/** One folder of skills: the project's, through the seams, or the user's, on this machine. */
interface Shelf {
  folder: string
  /** Its Markdown files, at any depth. */
  list(): Promise<string[]>
  read(agent: Agent, name: string, file: string): Promise<string | undefined>
  files(name: string, signal: AbortSignal): Promise<string[]>
}

export interface Skill {
  name: string
  description: string
  body: string
  /** False if only the user may start it. */
  isForModel: boolean
  /** False if only the model may. */
  isForUser: boolean
  /** The model that it asks for. That holds only when the user starts it. */
  model?: string
  /** Its SKILL.md, as the user is shown it. */
  file: string
  /** A sentence on what it asks for in vain. */
  ignored?: string
  folder: string
  /** `file` is relative to the folder. Nothing if there is no such file. */
  read(agent: Agent, file: string): Promise<string | undefined>
  files(signal: AbortSignal): Promise<string[]>
}

const shelfNames = ['.gemini/skills', '.codex/skills', '.claude/skills', '.agents/skills']
const skillFolder = /\$\{CLAUDE_SKILL_DIR\}|\{baseDir\}/g
const isManual = (path: string): boolean => /(^|\/)skill\.md$/i.test(path)

/** Sorted by name. Of two with one name, the one nearer to the workspace wins. */
export async function findSkills(ctx: Needs, agent: Agent, warn: (message: string) => void): Promise<Skill[]> {
  const folders = await projectFolders(ctx.fs)
  const own = shelfNames.map((name) => homeShelf(ctx, posix.join(homedir(), name)))
  const project = folders
    .flatMap((folder) => shelfNames.map((name) => projectShelf(ctx, folders[0], posix.join(folder, name))))
    .filter(({ folder }) => !own.some((shelf) => shelf.folder === folder))
  const skills = new Map<string, Skill>()
  for (const shelf of [...own, ...project]) {
    const skip = (path: string) => (error: unknown) => void warn(`${path} is skipped: ${messageOf(error)}`)
    for (const path of (await shelf.list().catch(skip(shelf.folder))) ?? []) {
      // A skill is a folder with a SKILL.md, at any depth, or a single file at the top.
      if (!isManual(path) && (path.includes('/') || /^readme\.md$/i.test(path))) continue
      const file = displayPath(ctx.fs.root, `${shelf.folder}/${path}`)
      const skill = await load(shelf, { path, file }, agent, warn).catch(skip(file))
      if (skill) skills.set(skill.name, skill)
    }
  }
  return [...skills.values()].sort((a, b) => compareText(a.name, b.name))
}

async function load(
  shelf: Shelf,
  { path, file }: { path: string; file: string },
  agent: Agent,
  warn: (message: string) => void,
): Promise<Skill | undefined> {
  const entry = posix.dirname(path)
  const text = await shelf.read(agent, entry, posix.basename(path))
  if (text === undefined) return undefined
  const markdown = await parseMarkdown(text)
  const hasFolder = isManual(path)
  if (!hasFolder && !markdown.hasFrontMatter) return undefined
  // Claude Code needs no description, so its skills may lack one.
  const description = markdown.text('description') ?? (shelf.folder.endsWith('.claude/skills') && firstLine(markdown))
  if (!description) throw invalid('its front matter has no description. Add one that says when to use the skill.')
  const folder = posix.join(shelf.folder, entry)
  const name = markdown.text('name') ?? (hasFolder ? posix.basename(folder) : posix.parse(path).name)
  if (!/^[a-z0-9]+(-[a-z0-9]+)*$/.test(name) || name.length > 64)
    warn(`${file}: a skill's name should be at most 64 lowercase letters, digits and hyphens.`)
  const isOff = (key: string): boolean => /^(false|no|off|0)$/i.test(markdown.text(key) ?? '')
  return {
    name: brief(name, 64),
    description: brief(description, 1024),
    body: templateOf(markdown).replaceAll(skillFolder, () => folder),
    isForModel: markdown.text('disable-model-invocation') === undefined || isOff('disable-model-invocation'),
    isForUser: !isOff('user-invocable'),
    model: markdown.text('model'),
    file,
    ignored: describeIgnored(file, markdown, ['context', 'agent']),
    folder,
    read: async (reader, other) => (hasFolder ? shelf.read(reader, entry, other) : undefined),
    files: async (signal) => (hasFolder ? shelf.files(entry, signal) : []),
  }
}

const invalid = (reason: string): DshError => new DshError('skill-invalid', reason)

function projectShelf(ctx: Needs, top: string, folder: string): Shelf {
  const { fs } = ctx
  return {
    folder,
    list: () => listProjectMarkdown(ctx, folder),
    read: (agent, name, file) => readProjectFile(fs, agent, top, posix.join(folder, name, file)),
    async files(name, signal) {
      const real = await fs.realPath(posix.join(folder, name))
      return isInside(top, real) ? (await fs.list(real, signal)).map((path) => posix.relative(real, path)) : []
    },
  }
}

function homeShelf({ fs, environment }: Needs, folder: string): Shelf {
  return {
    folder,
    list: () => listHomeMarkdown(folder),
    async read(agent, name, file) {
      const path = posix.join(folder, name, file)
      if (isManual(file) || (name === '.' && /\.md$/i.test(file)) || !existsSync(path)) return readHomeFile(path)
      const [base, real] = await Promise.all([realpath(posix.join(folder, name)), realpath(path)])
      if (!isInside(base, real)) throw invalid("it is a link that leads out of the skill's folder.")
      // All of $DSH_HOME counts as secret, so a skill that is kept there is judged by the names of its files.
      const judged = isInside(environment.home, base) ? posix.join(fs.root, posix.relative(base, real)) : real
      if (isWithheld(agent, judged)) throw invalid('it is a secret file, or a deny rule covers it.')
      return readHomeFile(real)
    },
    files: (name) => filesUnder(posix.join(folder, name)),
  }
}

async function filesUnder(folder: string): Promise<string[]> {
  const entries = (await readdir(folder, { withFileTypes: true })).filter(({ name }) => !isClutter(name))
  const lists = entries.map(async (entry) =>
    entry.isDirectory()
      ? (await filesUnder(posix.join(folder, entry.name))).map((file) => `${entry.name}/${file}`)
      : [entry.name],
  )
  return (await Promise.all(lists)).flat()
}

const isClutter = (name: string): boolean => name.startsWith('.') || name === 'node_modules'
