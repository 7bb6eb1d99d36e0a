import { createHash } from 'node:crypto'
import { z } from 'zod'
import { fullName } from '../base/calls.ts'
import { isObject } from '../base/json.ts'
import { brief } from '../base/text.ts'
import { definePlugin } from '../kernel/index.ts'
import type { Agent, PromptPart } from '../seams/agent.ts'
import type { Json } from '../seams/json.ts'
import type { Tool, Tools } from '../seams/tools.ts'
import { toolNamed } from '../tools/core/dispatcher.ts'
import { shapeOf } from '../tools/core/registry.ts'
import { catalogIndex, splitCatalog } from './catalog.ts'
import { programForCall } from './direct-calls.ts'
import { guideFor } from './guide.ts'

/** Code mode: the model has `run_code` alone, and the other tools as an SDK. */
export default definePlugin({
  name: 'code-prompt',
  inject: ['tools', 'prompt', 'codeRuntime'],
  config: z.strictObject({
    /** Past this size of their schemas, added tools are listed in an index and found by search. */
    catalogChars: z.int().min(0).default(24_000),
  }),
  apply(ctx, { catalogChars }) {
    const parts = new WeakMap<readonly Tool[], Promise<PromptPart>>()
    const sdk = (agent: Agent): Promise<PromptPart> => {
      const tools = ctx.tools.list(agent)
      const part = parts.get(tools) ?? sdkPart(ctx.tools, tools, catalogChars)
      parts.set(tools, part)
      return part
    }
    const guide = (agent: Agent, endsTurn = true): string =>
      guideFor(
        (name) => {
          const tool = toolNamed(ctx.tools.list(agent), name)
          return tool !== undefined && !tool.added
        },
        ctx.tools.outputChars,
        endsTurn,
      )
    ctx.on('tools/offer', ({ tools }) => tools.filter((tool) => tool.modelOnly))
    ctx.on('tools/unoffered', (agent, name, args) => programForCall(ctx.tools.list(agent), name, args))
    ctx.prompt.section(ctx, { name: 'programs', order: 10, read: (agent) => ({ text: guide(agent) }) })
    ctx.prompt.section(ctx, { name: 'sdk', order: 20, read: sdk })
    ctx.provide('codePrompt', {
      async read(agent) {
        const { text, state } = await sdk(agent)
        return { text: `${guide(agent, false)}\n\n${text}`, state }
      },
    })
    // The runner and the checker start while the model is thinking.
    ctx.on('llm/stream', ({ agent }, next) => {
      const warm = async (): Promise<void> =>
        ctx.codeRuntime.warm({ checker: true, declarations: await ctx.tools.declare(ctx.tools.list(agent)) })
      const timer = setTimeout(() => warm().catch(() => {}), 100)
      return next().finally(() => clearTimeout(timer))
    })
  },
})

async function sdkPart(registry: Tools, tools: readonly Tool[], budget: number): Promise<PromptPart> {
  const { shown, indexed } = splitCatalog(
    tools.filter((tool) => !tool.modelOnly),
    budget,
  )
  const block = async (some: readonly Tool[]): Promise<string> =>
    `\`\`\`ts\n${(await registry.declare(some)).trim()}\n\`\`\``
  const index = indexed.length > 0 ? [catalogIndex(indexed)] : []
  // A learned result type is not announced: the model has just seen the result.
  const prints = Object.fromEntries(
    shown.map((tool) => [fullName(tool), digest({ ...shapeOf(tool), observed: undefined })]),
  )
  const state = { tools: prints, index: digest(index) }

  async function update(told: Json | undefined): Promise<string> {
    const before = isObject(told) && isObject(told.tools) ? told.tools : {}
    const fresh = shown.filter((tool) => before[fullName(tool)] !== prints[fullName(tool)])
    const gone = Object.keys(before).filter((name) => !toolNamed(tools, name))
    const lines = [
      ...(fresh.length > 0 ? [`These tools are new in the SDK, or have changed:\n${await block(fresh)}`] : []),
      ...(gone.length > 0 ? [`These tools are gone: ${brief(gone.join(', '), 2000)}`] : []),
      ...(isObject(told) && told.index === state.index ? [] : index),
    ]
    return lines.join('\n\n') || 'The SDK has changed.'
  }

  return { text: ['# SDK', await block(shown), ...index].join('\n\n'), state, update }
}

function digest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 8)
}
