import type OpenAI from 'openai'
import { throwImportFailure } from '../../base/install.ts'
import { plural } from '../../base/text.ts'
import { definePlugin, messageOf } from '../../kernel/index.ts'
import type { ModelAdapter, ModelFacts, ModelRequest, ModelStream, Reply } from '../../seams/llm.ts'
import { readChatReply } from './chat-reply.ts'
import { chatBody } from './chat-request.ts'
import { alternatingModels, rolesRefused } from './chat-roles.ts'
import { type ChatVendor, chatVendors } from './chat-vendors.ts'
import { configFor, Endpoint, type Needs } from './endpoint.ts'
import { Exchange } from './exchange.ts'
import { listModels, type Offered, openaiClient } from './openai-client.ts'

const discoveryMs = 3000
/** The least that a context must hold beyond the first prompt, for an answer and a result. */
const roomTokens = 4096

export default definePlugin({
  name: 'chat-models',
  inject: ['llm', 'secrets', 'environment'],
  config: configFor(chatVendors),
  apply(ctx, config) {
    for (const [provider, vendor] of Object.entries(chatVendors))
      ctx.llm.register(
        ctx,
        provider,
        new ChatAdapter(ctx, new Endpoint(ctx, provider, vendor, config[provider]), vendor),
      )
  },
})

class ChatAdapter implements ModelAdapter {
  readonly #ctx: Needs
  readonly #endpoint: Endpoint
  readonly #vendor: ChatVendor
  /** The context sizes that the server gave, by model. */
  readonly #sizes = new Map<string, number | undefined>()
  readonly #measured = new Set<string>()
  /** The models whose server has said that roles must alternate. */
  readonly #alternating = new Set<string>()

  constructor(ctx: Needs, endpoint: Endpoint, vendor: ChatVendor) {
    this.#ctx = ctx
    this.#endpoint = endpoint
    this.#vendor = vendor
  }

  assertReady(): void {
    this.#endpoint.assertReady()
  }

  keyVariable(): string {
    return this.#endpoint.keyVariable
  }

  list(signal: AbortSignal): Promise<Offered[]> {
    return listModels(this.#endpoint, signal)
  }

  async describe(name: string, signal: AbortSignal): Promise<Partial<ModelFacts>> {
    const { facts, discover } = this.#vendor
    if (!discover) return facts?.(name) ?? {}
    await import('openai').catch(throwImportFailure) // Loading it is not the server's delay.
    const soon = AbortSignal.any([signal, AbortSignal.timeout(discoveryMs)])
    const found = await discover(this.#endpoint, name, soon).catch((): Partial<ModelFacts> => ({}))
    signal.throwIfAborted()
    this.#sizes.set(name, found.contextTokens)
    return found
  }

  async stream(name: string, request: ModelRequest, stream: ModelStream): Promise<Reply> {
    if (this.#warnIfSmall(name, request)) this.#measured.add(name)
    const reply = await this.#send(name, request, stream)
    if (this.#vendor.loadsLate && !this.#measured.has(name)) {
      await this.describe(name, stream.signal)
      this.#warnIfSmall(name, request)
    }
    this.#measured.add(name)
    return reply
  }

  async #send(name: string, request: ModelRequest, stream: ModelStream): Promise<Reply> {
    const alternating = alternatingModels.test(name) || this.#alternating.has(name)
    const body = chatBody(this.#vendor, name, request, alternating) as OpenAI.ChatCompletionCreateParamsStreaming
    try {
      return await Exchange.run(this.#endpoint, stream.signal, async (exchange) => {
        const chunks = await (await openaiClient(exchange)).chat.completions.create(body)
        return readChatReply(chunks, exchange, stream.onChunk, request.tools.length > 0)
      })
    } catch (error) {
      // A local server may give its model any name.
      if (alternating || !rolesRefused.test(messageOf(error))) throw error
      this.#alternating.add(name)
      return this.#send(name, request, stream)
    }
  }

  /** For the first prompt only: from then on, compaction keeps it in bounds. */
  #warnIfSmall(name: string, { model, system, tools, messages }: ModelRequest): boolean {
    const size = this.#sizes.get(name)
    if (!size || !this.#vendor.enlarge || this.#measured.has(name)) return false
    const tokens = Math.ceil(JSON.stringify([system, tools, messages.map(({ text }) => text)]).length / 4)
    if (tokens + roomTokens <= size) return false
    const fault = `The context of ${model} is too small: it holds ${size} tokens, and the prompt alone takes about ${plural(tokens, 'token')}.`
    this.#ctx.emit('warning', `${fault} ${this.#vendor.enlarge}`)
    return true
  }
}
