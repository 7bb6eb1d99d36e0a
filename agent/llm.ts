import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'
import { modelOfTurn } from '../base/model-choice.ts'
import { didYouMean } from '../base/nearest.ts'
import { mendReply } from '../base/replies.ts'
import { type Context, type Disposer, DshError, definePlugin } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import type {
  Aside,
  Chunk,
  Llm,
  ModelAdapter,
  ModelFacts,
  ModelRequest,
  Reply,
  RequestSettings,
  Usage,
} from '../seams/llm.ts'
import type { Session } from '../seams/session.ts'
import { deriveRequest } from './history.ts'

const maxReplyMb = 16
const price = z.number().min(0)
const tuning = {
  maxTokens: z.int().min(1).optional(),
  effort: z.string().optional(),
  temperature: z.number().min(0).optional(),
}
const config = z.strictObject({
  model: z
    .string()
    .regex(/^[^/]+\/./, 'expected PROVIDER/NAME, such as deepseek/deepseek-flash')
    .default('deepseek/deepseek-flash'),
  /** For the provider of `model` only, so that no other vendor's key goes there. */
  baseUrl: z.url({ protocol: /^https?$/, error: 'expected an http or https URL' }).optional(),
  ...tuning,
  /** By `provider/name`. */
  models: z
    .record(
      z.string(),
      z.strictObject({
        ...tuning,
        contextTokens: z.int().min(1).optional(),
        vision: z.boolean().optional(),
        prices: z
          .strictObject({ input: price, output: price, cacheRead: price.optional(), cacheWrite: price.optional() })
          .optional(),
      }),
    )
    .default({}),
})

export default definePlugin({
  name: 'llm',
  config,
  apply(ctx, settings) {
    ctx.provide('llm', new Models(settings))
  },
})

function split(model: string): { provider: string; name: string } {
  const [provider = '', ...name] = model.split('/')
  return { provider, name: name.join('/') }
}

class Models implements Llm {
  readonly derive = deriveRequest
  readonly #config: z.output<typeof config>
  readonly #adapters = new Map<string, ModelAdapter>()
  readonly #answered = new Set<string>()
  readonly #described = new Map<string, Partial<ModelFacts>>()

  constructor(settings: z.output<typeof config>) {
    this.#config = settings
  }

  get configured(): string[] {
    return [this.#config.model, ...Object.keys(this.#config.models)]
  }

  get model(): string {
    return this.#config.model
  }

  get providers(): string[] {
    return [...this.#adapters.keys()].sort()
  }

  baseUrl(provider: string): string | undefined {
    return provider === split(this.model).provider ? this.#config.baseUrl : undefined
  }

  register(ctx: Context, provider: string, adapter: ModelAdapter): Disposer {
    return ctx.effect(() => {
      if (this.#adapters.has(provider))
        throw new DshError('provider-taken', `Provider ${provider} is already registered.`)
      this.#adapters.set(provider, adapter)
      return () => void this.#adapters.delete(provider)
    })
  }

  keyVariable(provider: string): string | undefined {
    return this.#adapters.get(provider)?.keyVariable?.()
  }

  adapter(model: string): ModelAdapter {
    const { provider } = split(model)
    const adapter = this.#adapters.get(provider)
    if (!adapter) {
      const message = `Unknown provider ${provider}.${didYouMean(provider, this.providers)} The providers are ${this.providers.join(', ')}.`
      throw new DshError('config-invalid', message)
    }
    adapter.assertReady()
    return adapter
  }

  async facts(model: string, signal: AbortSignal): Promise<ModelFacts> {
    const described =
      this.#described.get(model) ?? (await this.adapter(model).describe?.(split(model).name, signal)) ?? {}
    this.#described.set(model, described)
    const {
      contextTokens = described.contextTokens ?? 128_000,
      vision = described.vision ?? false,
      prices,
    } = this.#config.models[model] ?? {}
    return { contextTokens, vision, prices }
  }

  async settings(model: string, signal: AbortSignal): Promise<Omit<RequestSettings, 'tools'>> {
    const { maxTokens, effort, temperature } = { ...this.#config, ...this.#config.models[model] }
    return { model, vision: (await this.facts(model, signal)).vision, maxTokens, effort, temperature }
  }

  async ask(agent: Agent, signal: AbortSignal): Promise<Reply> {
    const { session } = agent
    const reply = await this.#send(agent, () => deriveRequest(session.history), signal, new ChunkLog(session))
    return { ...reply, calls: withOwnIds(reply, session) }
  }

  async aside(agent: Agent, { whole, ...question }: Aside, signal: AbortSignal): Promise<string> {
    const { session } = agent
    const model = question.model ?? modelOfTurn(agent)
    const settings = await this.settings(model, signal)
    const { system, text, purpose } = session.append('request/aside', { ...question, model }).data
    const logged = (): ModelRequest => ({
      ...settings,
      tools: [],
      system,
      messages: [{ role: 'user', text: text.toWellFormed() }],
    })
    const reply = await this.#send(agent, logged, signal)
    if (reply.usage) session.append('usage/extra', { source: purpose, usage: reply.usage })
    if (whole && reply.finish === 'length')
      throw new DshError('answer-incomplete', `The answer of ${model} was cut off. Ask for less, or raise maxTokens.`)
    if (whole && reply.finish === 'refusal') throw new DshError('answer-incomplete', `${model} refused to answer.`)
    return reply.text
  }

  async #send(agent: Agent, logged: () => ModelRequest, signal: AbortSignal, chunks?: ChunkLog): Promise<Reply> {
    const wanted = { agent, request: structuredClone(logged()), signal, onChunk: (chunk: Chunk) => chunks?.add(chunk) }
    const reply = await agent.ctx.waterfall('llm/stream', wanted, async ({ request, onChunk, signal }) => {
      if (!isDeepStrictEqual(request, logged())) {
        throw new DshError(
          'request-unlogged',
          'A plugin changed the request after it was derived from the log. Change it in agent/pre-step or agent/request.',
        )
      }
      agent.session.flush()
      const streamed = await this.adapter(request.model)
        .stream(split(request.model).name, request, {
          signal,
          sessionId: agent.session.header.id,
          onChunk: limited(onChunk, request.model),
        })
        .finally(() => chunks?.flush())
      return mendReply(streamed)
    })
    // A local server knows a model's real window only once it has loaded it.
    if (!this.#answered.has(wanted.request.model)) this.#described.delete(wanted.request.model)
    this.#answered.add(wanted.request.model)
    const { prices } = await this.facts(wanted.request.model, signal)
    return { ...reply, usage: reply.usage && { ...reply.usage, cost: prices && costOf(reply.usage, prices) } }
  }
}

/** Passes on the chunks of one reply that are text, and ends a reply that goes on for too long. */
function limited(onChunk: (chunk: Chunk) => void, model: string): (chunk: Chunk) => void {
  let chars = 0
  return (chunk) => {
    if (typeof chunk.text !== 'string') return
    chars += chunk.text.length
    if (chars > maxReplyMb * 2 ** 20)
      throw new DshError(
        'reply-too-large',
        `The answer of ${model} passed ${maxReplyMb} MB, and was given up. Set maxTokens.`,
      )
    onChunk(chunk)
  }
}

/** Some servers send no ids, or the same one for every call. */
function withOwnIds({ calls }: Reply, session: Session): Reply['calls'] {
  const taken = new Set(
    deriveRequest(session.history).messages.flatMap((message) => (message.role === 'tool' ? message.callId : [])),
  )
  return calls.map((call, index) => {
    const id = call.id === '' || taken.has(call.id) ? `call_${session.history.length}_${index}` : call.id
    taken.add(id)
    return { ...call, id }
  })
}

function costOf(
  usage: Usage,
  { input, output, cacheRead = input, cacheWrite = input }: NonNullable<ModelFacts['prices']>,
): number {
  const uncached = usage.inputTokens - usage.cacheReadTokens - usage.cacheWriteTokens
  return (
    (uncached * input +
      usage.cacheReadTokens * cacheRead +
      usage.cacheWriteTokens * cacheWrite +
      usage.outputTokens * output) /
    1e6
  )
}

/** Joins the chunks of a moment into one event, so that the log does not grow by a line for each token. */
class ChunkLog {
  readonly #session: Session
  #held: Chunk | undefined
  #timer: NodeJS.Timeout | undefined

  constructor(session: Session) {
    this.#session = session
  }

  add(chunk: Chunk): void {
    if (chunk.text === '') return
    if (this.#held?.kind !== chunk.kind || this.#held.index !== chunk.index) this.flush()
    this.#held = { ...chunk, text: (this.#held?.text ?? '') + chunk.text }
    this.#timer ??= setTimeout(() => this.flush(), 40)
  }

  flush(): void {
    const held = this.#held
    clearTimeout(this.#timer)
    this.#held = this.#timer = undefined
    try {
      if (held) this.#session.append('assistant/chunk', held)
    } catch {
      // A log that cannot be written fails the step when the reply is appended.
    }
  }
}
