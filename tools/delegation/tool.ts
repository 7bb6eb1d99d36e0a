import { z } from 'zod'
import { fullName } from '../../base/calls.ts'
import { lastOf } from '../../base/events.ts'
import { didYouMean } from '../../base/nearest.ts'
import { DshError } from '../../kernel/index.ts'
import type { Delegation, Delivery, SubagentProvider } from '../../seams/subagents.ts'
import type { Call, Tool } from '../../seams/tools.ts'
import { checkJsonSchema, schemaFault } from '../core/json-schema.ts'
import { keep } from './follow-ups.ts'
import { depthOf, type Slots } from './slots.ts'

type Providers = ReadonlyMap<string, SubagentProvider>
type Args = Delegation & { provider?: string }

const options = ['output_schema', 'tools', 'max_depth', 'continuable'] as const

export function subagentTool(providers: Providers, slots: Slots, maxDepth: number): Tool {
  const names = [...providers.keys()].sort((a, b) => Number(b === 'spawn') - Number(a === 'spawn') || (a < b ? -1 : 1))
  const nameOf = (args: Args): string => args.provider ?? names[0] ?? ''
  const listed = names.map((name, at) => `${name}${at === 0 ? ' (default)' : ''}: ${providers.get(name)?.description}`)
  const input = z
    .object({
      prompt: z.string().regex(/\S/, 'It must not be empty.'),
      provider: z.enum(names).optional().describe(listed.join(' ')),
      output_schema: z.record(z.string(), z.unknown()).optional().describe('A JSON Schema for output.'),
      tools: z.array(z.string()).optional().describe('Its only tools.'),
      max_depth: z.int().min(0).optional().describe('1: it cannot delegate.'),
      continuable: z.boolean().optional().describe('You can message it later.'),
    })
    // With the arguments, so that nobody is asked to approve a request that cannot be met.
    .superRefine(async (args, context) => {
      const name = nameOf(args as Args)
      const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message })
      for (const key of options) {
        if (args[key] === undefined || args[key] === false || providers.get(name)?.supports.includes(key)) continue
        const able = names.filter((other) => providers.get(other)?.supports.includes(key))
        refuse(
          key,
          `${name} does not support it. Leave it out${able.length > 0 ? `, or use ${able.join(' or ')}` : ''}`,
        )
      }
      const fault = args.output_schema && (await schemaFault(args.output_schema))
      if (fault) refuse('output_schema', `It is not a valid JSON Schema: ${fault}`)
    })

  return {
    name: 'subagent',
    description:
      'Has another agent do a task in this workspace, and waits for its answer. Calls made together overlap.',
    input,
    output: z.object({ id: z.string(), text: z.string(), output: z.any().optional() }),
    composite: true,
    overlap: true,
    access(args: Args) {
      const ask = providers.get(nameOf(args))?.ask
      return ask ? { ask, subject: nameOf(args) } : {}
    },
    recover(args: Args) {
      throw new DshError(
        'outcome-unknown',
        `${nameOf(args)} was at work when dsh was interrupted: outcome unknown. Check what it did before you repeat it.`,
      )
    },
    async run(args: Args, { call }) {
      const { provider: _, ...request } = args
      const name = nameOf(args)
      const provider = providers.get(nameOf(args)) as SubagentProvider
      assertKnown(request.tools ?? [], call)
      const max_depth = Math.min(levelsLeft(call, maxDepth), Math.max(request.max_depth ?? Infinity, 1))
      const terms = provider.supports.includes('max_depth') ? { ...request, max_depth } : request
      const delivery = await slots.run(call, depthOf(call.agent), () => provider.run(terms, call))
      if (request.continuable) keep(call.agent, delivery.id, name)
      await assertOutput(request, delivery)
      return delivery
    },
  }
}

function levelsLeft({ agent }: Call, maxDepth: number): number {
  const granted = (agent.parent && lastOf(agent.session.history, 'subagent/start')?.data.max_depth) ?? Infinity
  const left = Math.min(maxDepth - depthOf(agent), granted - 1)
  if (left >= 1) return left
  throw new DshError('subagent-depth', 'You are at the depth limit, and cannot delegate. Do the task yourself.')
}

function assertKnown(names: string[], { tools }: Call): void {
  const known = tools.flatMap((tool) => [fullName(tool), ...(tool.namespace ? [tool.namespace] : [])])
  const unknown = names.find((name) => !known.includes(name))
  if (unknown === undefined) return
  throw new DshError(
    'invalid-arguments',
    `You have no tool ${unknown} to give a subagent.${didYouMean(unknown, known)}`,
  )
}

async function assertOutput({ output_schema }: Delegation, { id, output }: Delivery): Promise<void> {
  if (!output_schema) return
  const fault = output === undefined ? 'It gave none.' : await checkJsonSchema(output_schema, output)
  if (fault) throw new DshError('subagent-output', `Subagent ${id} has no output that fits output_schema. ${fault}`)
}
