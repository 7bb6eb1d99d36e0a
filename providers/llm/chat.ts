import type OpenAI from 'openai'
import { z } from 'zod'
import { DshError, definePlugin, messageOf } from '../../kernel/index.ts'
import {
  type Message,
  type ModelAdapter,
  ModelError,
  type ModelRequest,
  type ModelStream,
  type Reply,
} from '../../seams/llm.ts'

interface Vendor {
  baseUrl?: string
  keyVariable: string
  keyOptional?: boolean
}

const vendors: Record<string, Vendor> = {
  deepseek: { baseUrl: 'https://api.deepseek.com', keyVariable: 'DEEPSEEK_API_KEY' },
  compat: { keyVariable: 'COMPAT_API_KEY', keyOptional: true },
}

export default definePlugin({
  name: 'chat-models',
  inject: ['llm', 'secrets'],
  config: z.strictObject({}),
  apply(ctx) {
    for (const [provider, vendor] of Object.entries(vendors)) {
      const baseUrl = (): string | undefined => ctx.llm.baseUrl(provider) ?? vendor.baseUrl
      const key = (): string | undefined => ctx.secrets.get(vendor.keyVariable)
      const adapter: ModelAdapter = {
        assertReady() {
          if (!baseUrl())
            throw new DshError('config-invalid', `Provider ${provider} needs an address. Pass --base-url URL.`)
          if (key() || vendor.keyOptional) return
          throw new DshError(
            'key-missing',
            `${vendor.keyVariable} is not set. Set it to your key, or try dsh without one: dsh demo`,
          )
        },
        async stream(name, request, stream) {
          const { default: Client } = await import('openai')
          const client = new Client({
            baseURL: baseUrl(),
            apiKey: key() ?? 'none',
            organization: null,
            project: null,
            maxRetries: 0,
          })
          return complete(client, name, request, stream).catch((error) => {
            stream.signal.throwIfAborted()
            if (error instanceof ModelError) throw error
            if (error.status === 401)
              throw new ModelError('auth', `${baseUrl()} refused the key in ${vendor.keyVariable}.`)
            throw new ModelError('refused', `The request to ${baseUrl()} failed: ${ctx.secrets.mask(messageOf(error))}`)
          })
        },
      }
      ctx.llm.register(ctx, provider, adapter)
    }
  },
})

function toWire(message: Message): unknown {
  if (message.role === 'user') return { role: 'user', content: message.text }
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.callId, content: message.text }
  const calls = message.calls.map(({ id, name, args }) => ({
    id,
    type: 'function',
    function: { name, arguments: args },
  }))
  return {
    role: 'assistant',
    content: message.text,
    reasoning_content: message.reasoning,
    ...(calls[0] && { tool_calls: calls }),
  }
}

async function complete(
  client: OpenAI,
  model: string,
  request: ModelRequest,
  { signal, onChunk }: ModelStream,
): Promise<Reply> {
  const messages = [
    { role: 'system', content: request.system },
    ...request.messages.map(toWire),
  ] as OpenAI.ChatCompletionMessageParam[]
  const tools = request.tools.map((tool) => ({ type: 'function', function: tool })) as OpenAI.ChatCompletionTool[]
  const body = { model, messages, tools, max_tokens: request.maxTokens, stream_options: { include_usage: true } }
  const reply: Reply = { text: '', reasoning: '', calls: [], finish: 'stop' }
  let finish: string | undefined
  for await (const { choices, usage } of await client.chat.completions.create({ ...body, stream: true }, { signal })) {
    const delta: OpenAI.ChatCompletionChunk.Choice.Delta & { reasoning_content?: string } = choices[0]?.delta ?? {}
    finish = choices[0]?.finish_reason ?? finish
    for (const [kind, text] of [
      ['reasoning', delta.reasoning_content],
      ['text', delta.content],
    ] as const) {
      reply[kind] += text ?? ''
      onChunk({ kind, text: text ?? '' })
    }
    for (const { index, id = '', function: part } of delta.tool_calls ?? []) {
      const call = reply.calls[index] ?? { id, name: part?.name ?? '', args: '' }
      reply.calls[index] = { ...call, args: call.args + (part?.arguments ?? '') }
      onChunk({ kind: 'args', text: part?.arguments ?? '', index })
    }
    if (!usage) continue
    const cacheReadTokens = usage.prompt_tokens_details?.cached_tokens ?? 0
    reply.usage = {
      inputTokens: usage.prompt_tokens,
      outputTokens: usage.completion_tokens,
      cacheReadTokens,
      cacheWriteTokens: 0,
    }
  }
  if (!finish) throw new ModelError('transient', 'The stream ended before the answer was complete.')
  const calls = reply.calls.filter(Boolean)
  return { ...reply, calls, finish: finish === 'length' ? 'length' : calls.length > 0 ? 'calls' : 'stop' }
}
