import { existsSync } from 'node:fs'
import { readdir, realpath } from 'node:fs/promises'
import { homedir } from 'node:os'
import { posix } from 'node:path'
import { isWithheld, projectFolders, readHomeFile, readProjectFile } from '../../base/guidance.ts'
import { isObject } from '../../base/json.ts'
import { isInside } from '../../base/paths.ts'
import { collect } from '../../base/process-output.ts'
import { brief, compareText } from '../../base/text.ts'
import { DshError, type Injected, messageOf } from '../../kernel/index.ts'
import type { Agent } from '../../seams/agent.ts'

type Needs = Injected<'fs' | 'subprocess' | 'environment'>

/** One `.agents/skills` folder: the project's, through the seams, or the user's, on this machine. */
interface Shelf {
  folder: string
  names(): Promise<string[]>
  read(agent: Agent, name: string, file: string): Promise<string | undefined>
  files(name: string, signal: AbortSignal): Promise<string[]>
}

interface Manual {
  name?: string
  description: string
  body: string
}

export interface Skill extends Required<Manual> {
  folder: string
  /** `file` is relative to the folder. Nothing if there is no such file. */
  read(agent: Agent, file: string): Promise<string | undefined>
  files(signal: AbortSignal): Promise<string[]>
}

/** Sorted by name. Of two with one name, the one nearer to the workspace wins. */
export async function findSkills(ctx: Needs, agent: Agent, warn: (message: string) => void): Promise<Skill[]> {
  const folders = await projectFolders(ctx.fs)
  const own = homeShelf(ctx)
  const project = folders.map((folder) => projectShelf(ctx, folders[0], folder))
  const skills = new Map<string, Skill>()
  for (const shelf of [own, ...project.filter(({ folder }) => folder !== own.folder)]) {
    const skip = (path: string) => (error: unknown) => void warn(`${path} is skipped: ${messageOf(error)}`)
    for (const entry of (await shelf.names().catch(skip(shelf.folder)))?.sort(compareText) ?? []) {
      const skill = await load(shelf, entry, agent, warn).catch(skip(`${shelf.folder}/${entry}/SKILL.md`))
      if (skill) skills.set(skill.name, skill)
    }
  }
  return [...skills.values()].sort((a, b) => compareText(a.name, b.name))
}

async function load(
  shelf: Shelf,
  entry: string,
  agent: Agent,
  warn: (message: string) => void,
): Promise<Skill | undefined> {
  const text = await shelf.read(agent, entry, 'SKILL.md')
  if (text === undefined) return undefined
  const folder = `${shelf.folder}/${entry}`
  const { name = entry, ...manual } = await parseManual(text)
  if (!/^[a-z0-9]+(-[a-z0-9]+)*$/.test(name) || name.length > 64)
    warn(`${folder}/SKILL.md: a skill's name should be at most 64 lowercase letters, digits and hyphens.`)
  return {
    ...manual,
    name: brief(name, 64),
    folder,
    read: (reader, file) => shelf.read(reader, entry, file),
    files: (signal) => shelf.files(entry, signal),
  }
}

async function parseManual(text: string): Promise<Manual> {
  const fence = /^---[^\S\n]*$/gm
  const whole = text.trimStart()
  const open = fence.exec(whole)
  const close = fence.exec(whole)
  if (open?.index !== 0 || !close) throw invalid('it must begin with a name and a description between two --- lines.')
  const { parseDocument } = await import('yaml')
  const parse = (yaml: string) => parseDocument(yaml, { schema: 'failsafe', uniqueKeys: false, logLevel: 'silent' })
  const matter = whole.slice(3, close.index).replaceAll('\u00a0', ' ')
  const strict = parse(matter)
  // People write `description: Use when: ...`, which is not YAML until it is made a block.
  const lenient = strict.errors[0]
    ? parse(matter.replace(/(?<=^|\n)([\w-]+):[ \t]+(?![\s|>[{])/g, '$1: >-\n '))
    : strict
  if (lenient.errors[0]) throw invalid(`its front matter is not YAML. ${strict.errors[0]?.message.split(':\n')[0]}.`)
  const fields: unknown = lenient.toJS()
  const field = (key: string): string | undefined => {
    const value = isObject(fields) ? fields[key] : undefined
    const line = typeof value === 'string' ? value.trim() : ''
    return (lenient === strict ? line : line.replace(/^(["'])(.*)\1$/s, '$2')) || undefined
  }
  const description = field('description')
  if (!description) throw invalid('its front matter has no description. Add one that says when to use the skill.')
  return { name: field('name'), description: brief(description, 1024), body: whole.slice(close.index + 3).trim() }
}

const invalid = (reason: string): DshError => new DshError('skill-invalid', reason)

function projectShelf({ fs, subprocess }: Needs, top: string, above: string): Shelf {
  const folder = posix.join(above, '.agents/skills')
  return {
    folder,
    async names() {
      if (!(await fs.stat(folder))) return []
      // `fs.list` would miss a skill that is a link, or that git ignores.
      const child = await subprocess.spawn({ argv: ['/bin/sh', '-c', 'printf "%s\\0" *'], cwd: folder })
      return (await collect(child, {})).stdout.toString().split('\0').slice(0, -1)
    },
    read: (agent, name, file) => readProjectFile(fs, agent, top, posix.join(folder, name, file)),
    async files(name, signal) {
      const real = await fs.realPath(posix.join(folder, name))
      return isInside(top, real) ? (await fs.list(real, signal)).map((path) => posix.relative(real, path)) : []
    },
  }
}

function homeShelf({ fs, environment }: Needs): Shelf {
  const folder = posix.join(homedir(), '.agents/skills')
  return {
    folder,
    names: async () => (existsSync(folder) ? (await readdir(folder)).filter((name) => !name.startsWith('.')) : []),
    async read(agent, name, file) {
      const path = posix.join(folder, name, file)
      if (file === 'SKILL.md' || !existsSync(path)) return readHomeFile(path)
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
