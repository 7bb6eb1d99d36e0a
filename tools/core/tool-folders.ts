import { readdirSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import pLimit from 'p-limit'
import { type Disposer, type Injected, messageOf } from '../../kernel/index.ts'
import type { Tool } from '../../seams/tools.ts'

export interface ToolSource {
  /** Gives the file's tool, which is the same object until the file changes. */
  load(file: string, problems: string[]): Promise<Tool | undefined>
  forget(file: string): void
  /** Problems that show only once every file is loaded. */
  review?(): string[]
}

const isSource = (name: string): boolean => /^[^._].*\.m?[jt]s$/.test(name) && !/\.(d|test|spec)\.m?[jt]s$/.test(name)

function sourcesIn(folder: string): string[] {
  const names = statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : []
  return names
    .filter(isSource)
    .sort()
    .map((name) => join(folder, name))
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
    ctx.on('files/watched', (paths) => void paths.push(...folders))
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
      const files = this.#folders.flatMap(sourcesIn)
      for (const file of this.#files) if (!files.includes(file)) this.#source.forget(file)
      this.#files = files
      const problems: string[] = []
      const wanted = new Map<string, { file: string; tool: Tool }>()
      for (const file of files) {
        const tool = await this.#source.load(file, problems)
        const rival = tool && wanted.get(tool.name)?.file
        if (rival && dirname(rival) === dirname(file))
          problems.push(`${file}: the name ${tool.name} is taken by ${rival}.`)
        else if (tool) wanted.set(tool.name, { file, tool })
      }
      this.#register(new Map([...wanted.values()].map(({ file, tool }) => [tool, file])), problems)
      problems.push(...(this.#source.review?.() ?? []))
      for (const problem of problems) if (!this.#problems.includes(problem)) this.#ctx.emit('warning', problem)
      this.#problems = problems
    })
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
