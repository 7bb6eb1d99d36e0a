import { type Dirent, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import pLimit from 'p-limit'
import { compareText } from '../../base/text.ts'
import { type Disposer, type Injected, messageOf } from '../../kernel/index.ts'
import type { Tool } from '../../seams/tools.ts'

export interface ToolSource {
  /** The names of the files that are loaded from subfolders too. */
  inSubfolders?: RegExp
  /** Gives the file's tools, which are the same objects until the file changes. */
  load(file: string, problems: string[]): Promise<Tool[]>
  forget(file: string): void
  /** Whether another file imports this one, and so may export the same tools again. */
  isImported?(file: string): boolean
  /** Problems that show only once every file is loaded. */
  review?(): string[]
}

const isSource = (name: string): boolean => /^[^._].*\.m?[jt]s$/.test(name) && !/\.(d|test|spec)\.m?[jt]s$/.test(name)

function entriesOf(folder: string): Dirent[] {
  const isFolder = statSync(folder, { throwIfNoEntry: false })?.isDirectory()
  return isFolder ? readdirSync(folder, { withFileTypes: true }).sort((a, b) => compareText(a.name, b.name)) : []
}

/** A link to a folder is not followed, since it may lead to one that an agent can write. */
function subfoldersOf(folder: string): string[] {
  return entriesOf(folder)
    .filter((entry) => entry.isDirectory() && !/^([._]|node_modules$)/.test(entry.name))
    .flatMap(({ name }) => [join(folder, name), ...subfoldersOf(join(folder, name))])
}

interface Found {
  /** Which of the given folders it is under. */
  root: string
  file: string
  tool: Tool
}

/** Keeps the registry equal to the files in some folders. A later folder's tool replaces an earlier one's of the same name. */
export class ToolFolders {
  readonly #ctx: Injected<'tools' | 'prompt'>
  readonly #folders: string[]
  readonly #source: ToolSource
  readonly #registered = new Map<Tool, Disposer>()
  readonly #queue = pLimit(1)
  #files: string[] = []
  #problems: string[] = []

  constructor(ctx: Injected<'tools' | 'prompt'>, title: string, folders: string[], source: ToolSource) {
    this.#ctx = ctx
    this.#folders = [...new Set(folders)]
    this.#source = source
    ctx.on('tools/refresh', () => this.refresh())
    ctx.on('files/changed', () => this.refresh())
    ctx.on('files/watched', (paths) => void paths.push(...folders.flatMap((folder) => this.#searched(folder))))
    ctx.on('problems/present', (problems) => void problems.push(...this.#problems))
    ctx.prompt.section(ctx, {
      name: `faulty ${title}`,
      order: 85,
      read: () =>
        this.#problems.length > 0
          ? { text: `Some ${title} are not loaded as they are now:\n${this.#problems.join('\n')}` }
          : undefined,
    })
  }

  refresh(): Promise<void> {
    return this.#queue(async () => {
      const sources = this.#folders.flatMap((root) => this.#filesUnder(root).map((file) => ({ root, file })))
      const files = sources.map(({ file }) => file)
      for (const file of this.#files) if (!files.includes(file)) this.#source.forget(file)
      this.#files = files
      const problems: string[] = []
      const found: Found[] = []
      for (const { root, file } of sources) {
        for (const tool of await this.#source.load(file, problems)) found.push({ root, file, tool })
      }
      this.#register(this.#oneForEachName(found, problems), problems)
      problems.push(...(this.#source.review?.() ?? []))
      for (const problem of problems) if (!this.#problems.includes(problem)) this.#ctx.emit('warning', problem)
      this.#problems = problems
    })
  }

  #searched(root: string): string[] {
    return this.#source.inSubfolders ? [root, ...subfoldersOf(root)] : [root]
  }

  #filesUnder(root: string): string[] {
    return this.#searched(root).flatMap((folder) =>
      entriesOf(folder)
        .filter(({ name }) => isSource(name) && (folder === root || this.#source.inSubfolders?.test(name)))
        .map(({ name }) => join(folder, name)),
    )
  }

  /** Gives the tools to register, each with its file. */
  #oneForEachName(found: Found[], problems: string[]): Map<Tool, string> {
    const wanted = new Map<string, Found>()
    for (const next of found) {
      const { root, file, tool } = next
      const rival = wanted.get(tool.name)
      const isPassedOn = (from: string): boolean => rival?.file !== file && Boolean(this.#source.isImported?.(from))
      if (rival?.root !== root || isPassedOn(rival.file)) wanted.set(tool.name, next)
      else if (!isPassedOn(file)) problems.push(`${file}: the name ${tool.name} is taken by ${rival.file}.`)
    }
    return new Map([...wanted.values()].map(({ file, tool }) => [tool, file]))
  }

  /** Synchronous, so that no program starts between a tool's removal and its replacement. */
  #register(wanted: Map<Tool, string>, problems: string[]): void {
    for (const [old, dispose] of this.#registered) if (!wanted.has(old) && this.#registered.delete(old)) void dispose()
    for (const [tool, file] of wanted) {
      try {
        if (!this.#registered.has(tool)) this.#registered.set(tool, this.#ctx.tools.register(this.#ctx, tool))
      } catch (error) {
        problems.push(`${file}: ${messageOf(error)}`)
      }
    }
  }
}
