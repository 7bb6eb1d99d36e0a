// `tools.llm`: one small model request from a program. It is a read-only call, so the log replays its result, and a
// resumed program asks again only what had not been answered.
import pLimit from 'p-limit'
import { z } from 'zod'
import { rootOf } from '../../base/calls.ts'
import { allOf, openTurn } from '../../base/events.ts'
import { perSession } from '../../base/sessions.ts'
import { DshError, definePlugin, type Injected } from '../../kernel/index.ts'
import type { Call } from '../../seams/tools.ts'
import { askForJson } from './llm-json.ts'

const purpose = 'llm'

const config = z.strictObject({
  /** By default, the model of the agent that calls. */
  model: z
    .string()
    .regex(/^[^/]+\/./, 'expected PROVIDER/NAME, such as deepseek/deepseek-flash')
    .optional(),
  concurrency: z.int().min(1).default(8),
  /** Each call past this many in a turn needs approval. */
  maxCalls: z.int().min(0).default(200),
  /** For when dsh serves another agent, whose user may not expect dsh to spend tokens. */
  onlyWithModel: z.boolean().default(false),
})

export default definePlugin({
  name: 'llm-tool',
  inject: ['tools', 'llm', 'environment'],
  config,
  apply(ctx, { model, concurrency, maxCalls, onlyWithModel }) {
    if (onlyWithModel && model === undefined) return
    const limit = pLimit(concurrency)
    const tooMany = `This turn has made its ${maxCalls} llm calls (llm-tool.maxCalls), and each costs tokens.`
    ctx.tools.register(ctx, {
      name: 'llm',
      description: 'One model request, with no tools or history, to judge items. output follows the JSON Schema.',
      input: z.object({ prompt: z.string().min(1), schema: z.record(z.string(), z.unknown()).optional() }),
      output: z.object({ text: z.string(), output: z.any().optional() }),
      readOnly: true,
      givesWay: true,
      access: (_, call) => ({ costly: true, ask: call && placeInTurn(call) > maxCalls ? tooMany : undefined }),
      render: ({ text }) => text,
      run({ prompt, schema }, { call }) {
        const ask = (text: string): Promise<string> => request(ctx, call, model ?? call.agent.model, text)
        return limit(async () => (schema ? askForJson(ask, prompt, schema) : { text: await ask(prompt) }))
      },
    })
  },
})

async function request({ llm }: Injected<'llm'>, call: Call, model: string, text: string): Promise<string> {
  const { agent, signal, id } = call
  signal.throwIfAborted()
  const spent = await agent.ctx.serial('agent/over-budget', agent, model, signal)
  if (spent) throw new DshError('budget', `llm made no request. ${spent}`)
  const system = 'A program reads your answer. Give only what is asked for.'
  return llm.aside(agent, { purpose, system, text, model, askedBy: id, whole: true }, signal)
}

/** For each session at the top, the calls of its current turn. `start` is the event at which that turn began. */
const tallies = perSession(() => ({ start: -1, count: 0 }))
const places = new WeakMap<Call, number>()

/** Counts from 1, subagents' calls included. Outside a turn, each program is counted by itself. */
function placeInTurn(call: Call): number {
  const root = rootOf(call)
  const { session } = root.agent
  const tally = tallies(session)
  const start = openTurn(session.history)?.seq ?? root.id
  if (tally.start !== start) {
    // A resumed turn goes on from the calls that it made before it was cut off.
    const made = allOf(session.read(start), 'request/aside').filter(({ data }) => data.purpose === purpose)
    Object.assign(tally, { start, count: new Set(made.map(({ data }) => data.askedBy)).size })
  }
  const place = places.get(call) ?? ++tally.count
  places.set(call, place)
  return place
}
