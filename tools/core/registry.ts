import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { z } from 'zod'
import { fullName, isRunCode } from '../../base/calls.ts'
import { assertTool, checkToolKeys } from '../../base/define-tool.ts'
import { distFile } from '../../base/dist.ts'
import { isObject } from '../../base/json.ts'
import { compareText } from '../../base/text.ts'
import { type Context, type Disposer, DshError, definePlugin } from '../../kernel/index.ts'
import { generateSdk, type ToolShape, warmGenerator } from '../../sdk-gen/index.ts'
import type { Agent } from '../../seams/agent.ts'
import type { CallOutcome } from '../../seams/events.ts'
import type { JsonSchema } from '../../seams/json.ts'
import type { ToolOffer } from '../../seams/llm.ts'
import type { Call, Dispatcher, Tool, Tools } from '../../seams/tools.ts'
import { CallDispatcher, toolNamed } from './dispatcher.ts'
import { resultText } from './result-text.ts'
import { jsonSchemasOf, schemaWarnings } from './schema.ts'

const config = z.strictObject({
  /** How many calls of one step, program or tool may overlap. */
  concurrency: z.int().min(1).default(64),
  /** How much of a result the model is shown. */
  outputChars: z.int().min(200).default(50_000),
  /** Tools that are left out, each as `plugin/tool`. */
  omit: z.array(z.string()).default([]),
})

export default definePlugin({
  name: 'tools',
  inject: ['environment'],
  config,
  apply(ctx, settings) {
    // The build leaves the declarations of the built-in tools there, so that a first run needs no generator.
    const shipped = distFile('sdk')
    ctx.provide('tools', new Registry(ctx, settings, [join(ctx.environment.home, 'cache', 'sdk'), shipped]))
  },
})

export function shapeOf(tool: Tool): ToolShape {
  const { name, namespace, description, observed } = tool
  return { name, namespace, description, observed, ...jsonSchemasOf(tool) }
}

class Registry implements Tools {
  readonly outputChars: number
  readonly #ctx: Context
  readonly #concurrency: number
  readonly #cacheDirs: string[]
  readonly #omitted: Set<string>
  /** By the name that a program sees after `tools.`. */
  readonly #entries = new Map<string, Map<string, { owner: Context; tool: Tool }[]>>()
  readonly #declared = new WeakMap<readonly Tool[], Promise<string>>()
  #lists = new WeakMap<Agent, readonly Tool[]>()
  #announcing = false

  constructor(ctx: Context, { concurrency, outputChars, omit }: z.output<typeof config>, cacheDirs: string[]) {
    this.outputChars = outputChars
    this.#ctx = ctx
    this.#concurrency = concurrency
    this.#cacheDirs = cacheDirs
    this.#omitted = new Set(omit)
  }

  register(owner: Context, tool: Tool): Disposer {
    assertTool(tool, 'The value to register')
    if (!tool.added && this.#omitted.has(`${owner.fiber.plugin.name}/${fullName(tool)}`)) return async () => {}
    for (const warning of checkToolKeys(tool)) this.#ctx.emit('warning', warning)
    return owner.effect(() => {
      const top = tool.namespace ?? tool.name
      const name = fullName(tool)
      const group = this.#entries.get(top) ?? new Map<string, { owner: Context; tool: Tool }[]>()
      const rivals =
        tool.namespace === undefined ? [...group.values()].flat() : [name, top].flatMap((key) => group.get(key) ?? [])
      const rival = rivals
        .filter((other) => Boolean(other.tool.givesWay) === Boolean(tool.givesWay))
        .find((other) => owner.sees(other.owner) || other.owner.sees(owner))
      if (rival)
        throw new DshError(
          'tool-taken',
          `The name ${name} is taken by ${fullName(rival.tool)} of plugin ${rival.owner.fiber.plugin.name}.`,
        )
      for (const warning of schemaWarnings(tool)) this.#ctx.emit('warning', warning)
      const entry = { owner, tool }
      this.#entries.set(top, group.set(name, [...(group.get(name) ?? []), entry]))
      this.#changed()
      return () => {
        group.set(name, group.get(name)?.filter((other) => other !== entry) ?? [])
        this.#changed()
      }
    })
  }

  list(agent: Agent): readonly Tool[] {
    const known = this.#lists.get(agent)
    if (known) return known
    const above = agent.parent && new Set(this.list(agent.parent.agent))
    const named = (tool: Tool): boolean =>
      !agent.only ||
      isRunCode(tool) ||
      [fullName(tool), tool.namespace].some((name) => agent.only?.includes(name ?? ''))
    const granted = (tool: Tool): boolean => named(tool) && (above?.has(tool) ?? true)
    const tools = [...this.#entries.values()]
      .flatMap((group) => {
        const visible = [...group.values()].flat().filter(({ owner }) => agent.ctx.sees(owner))
        const firm = visible.filter(({ tool }) => !tool.givesWay)
        return firm.length > 0 ? firm : visible
      })
      .filter(({ owner, tool }) => owner === agent.ctx || granted(tool))
      .map(({ tool }) => tool)
      .sort((a, b) => compareText(fullName(a), fullName(b)))
    this.#lists.set(agent, tools)
    return tools
  }

  async refresh(agent: Agent, signal?: AbortSignal): Promise<void> {
    await agent.ctx.get('rows')?.refresh()
    await agent.ctx.parallel('tools/refresh', agent, signal)
    await agent.ctx.parallel('tools/refreshed')
  }

  warm(): void {
    // A failure is ignored here. It happens again when the generator is needed, and is reported then.
    setTimeout(() => warmGenerator().catch(() => {}), 300).unref()
  }

  offered(agent: Agent): { offer: ToolOffer; tool: Tool }[] {
    const chosen = agent.ctx.waterfall('tools/offer', { agent, tools: this.list(agent) }, ({ tools }) =>
      tools.filter((tool) => !tool.modelOnly),
    )
    return chosen.map((tool) => {
      const { input } = jsonSchemasOf(tool)
      const parameters = { type: 'object', ...(isObject(input) && input) }
      return { tool, offer: { name: wireName(tool), description: tool.description, parameters } }
    })
  }

  dispatcher(agent: Agent, parent?: Call): Dispatcher {
    const tools = parent && !isRunCode(parent.tool) ? parent.tools : this.list(agent)
    return new CallDispatcher(agent, parent, tools, this.#concurrency)
  }

  render(name: string, outcome: CallOutcome & { id: number }, agent: Agent): { text: string; isError: boolean } {
    const tools = this.list(agent)
    const hasReadOutput = toolNamed(tools, 'read_output') !== undefined
    return resultText(toolNamed(tools, name), outcome, { budget: this.outputChars, hasReadOutput })
  }

  declare(tools: readonly Tool[], args?: JsonSchema): Promise<string> {
    const generate = (): Promise<string> =>
      generateSdk(tools.filter((tool) => !tool.modelOnly).map(shapeOf), { cacheDirs: this.#cacheDirs, args })
    if (args !== undefined) return generate()
    const text = this.#declared.get(tools) ?? generate()
    this.#declared.set(tools, text)
    return text
  }

  #changed(): void {
    this.#lists = new WeakMap()
    if (this.#announcing) return
    this.#announcing = true
    setImmediate(() => {
      this.#announcing = false
      this.#ctx.emit('tools/changed')
    })
  }
}

/** Model APIs take at most 64 letters, digits, `_` and `-`. A hash keeps names apart that had to be altered. */
function wireName(tool: Tool): string {
  const joined = tool.namespace === undefined ? tool.name : `${tool.namespace}__${tool.name}`
  if (/^[\w-]{1,64}$/.test(joined)) return joined
  const hash = createHash('sha256').update(fullName(tool)).digest('hex').slice(0, 8)
  return `${joined.replace(/[^\w-]/g, '_').slice(0, 55)}_${hash}`
}
