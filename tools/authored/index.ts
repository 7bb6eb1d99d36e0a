import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { type Disposer, definePlugin, type Injected, messageOf } from '../../kernel/index.ts'
import { displayPath } from '../../seams/fs.ts'
import { assertTool, type Tool } from '../../seams/tools.ts'
import { jsonSchemasOf } from '../schema.ts'

type Needs = Injected<'tools' | 'modules' | 'environment' | 'prompt'>

export default definePlugin({
  name: 'authored-tools',
  inject: ['tools', 'modules', 'environment', 'prompt'],
  apply(ctx) {
    const authored = new AuthoredTools(ctx)
    ctx.on('tools/refresh', () => authored.refresh())
    ctx.on('files/changed', () => authored.refresh())
    ctx.on('files/watched', (paths) => void paths.push(...authored.folders))
    ctx.prompt.section(ctx, {
      name: 'tool files',
      order: 85,
      read() {
        const problems = [...new Set([...authored.problems, ...ctx.modules.problems.values()])]
        return problems.length > 0
          ? { text: `Some tool files are not loaded as they are now:\n${problems.join('\n')}` }
          : undefined
      },
    })
  },
})

const isSource = (name: string): boolean => /^[^._].*\.m?[jt]s$/.test(name) && !/\.(d|test|spec)\.m?[jt]s$/.test(name)

function sourcesIn(folder: string): string[] {
  const names = statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : []
  return names
    .filter(isSource)
    .sort()
    .map((name) => join(folder, name))
}

/** Keeps the registry equal to the files in the tool folders. */
class AuthoredTools {
  /** A later folder's tool replaces an earlier one's of the same name. */
  readonly folders: string[]
  problems: string[] = []
  readonly #ctx: Needs
  readonly #registered = new Map<Tool, Disposer>()
  /** The files that have held a tool. An editor may save one empty for a moment. */
  readonly #toolFiles = new Set<string>()
  #files: string[] = []
  #queue: Promise<unknown> = Promise.resolve()

  constructor(ctx: Needs) {
    const { cwd, home, trusted } = ctx.environment
    this.#ctx = ctx
    this.folders = [...new Set([join(home, 'tools'), ...(trusted ? [join(cwd, '.dsh', 'tools')] : [])])]
  }

  refresh(): Promise<void> {
    const done = this.#queue.then(() => this.#scan())
    this.#queue = done.catch(() => {})
    return done
  }

  async #scan(): Promise<void> {
    const { modules, environment } = this.#ctx
    const files = this.folders.flatMap(sourcesIn)
    for (const file of this.#files) if (!files.includes(file)) modules.forget(file)
    this.#files = files
    const [problems, bare]: [string[], string[]] = [[], []]
    const wanted = new Map<string, { file: string; tool: Tool }>()
    const show = (file: string): string => displayPath(environment.cwd, file)
    for (const file of files) {
      const tool = await modules
        .load(file, (value) => toolOf(value, show(file), this.#toolFiles.has(file)))
        .catch((error) => void problems.push(messageOf(error)))
      if (tool === null) bare.push(file)
      if (tool) this.#toolFiles.add(file)
      const rival = tool && wanted.get(tool.name)?.file
      if (rival && join(rival, '..') === join(file, '..'))
        problems.push(`${show(file)}: the name ${tool.name} is taken by ${show(rival)}.`)
      else if (tool) wanted.set(tool.name, { file, tool })
    }
    // A file that exports no tool is fine if another imports it.
    for (const file of bare.filter((own) => modules.inputs.filter((input) => input === own).length < 2)) {
      problems.push(`${show(file)} has no default export. Write: export default defineTool({ ... })`)
    }
    await this.#register([...wanted.values()], (file, error) => problems.push(`${show(file)}: ${messageOf(error)}`))
    for (const problem of problems) if (!this.problems.includes(problem)) this.#ctx.emit('warning', problem)
    this.problems = problems
  }

  async #register(wanted: { file: string; tool: Tool }[], fail: (file: string, error: unknown) => void): Promise<void> {
    // No await comes between a tool's removal and its replacement, so no program starts without it.
    const removals = [...this.#registered].filter(([old]) => !wanted.some(({ tool }) => tool === old))
    const removed = removals.map(([old, dispose]) => this.#registered.delete(old) && dispose())
    for (const { file, tool } of wanted.filter(({ tool }) => !this.#registered.has(tool))) {
      try {
        this.#registered.set(tool, this.#ctx.tools.register(this.#ctx, tool))
      } catch (error) {
        fail(file, error)
      }
    }
    await Promise.all(removed)
  }
}

const made = new WeakMap<object, Tool>()

/** Takes only what an author may declare. */
function toolOf(value: unknown, file: string, wasTool: boolean): Tool | null {
  if (value === undefined && !wasTool) return null
  assertTool(value, `The default export of ${file}`)
  const { name, description, input, output, readOnly, overlap } = value
  const run: Tool['run'] = (args, context) => value.run(args, context)
  const tool = made.get(value) ?? { name, description, input, output, readOnly, overlap, run, added: true }
  made.set(value, tool)
  jsonSchemasOf(tool)
  return tool
}
