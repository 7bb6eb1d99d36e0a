import type { Responses } from 'openai/resources/responses/responses'
import type { Json } from '../../seams/json.ts'
import type { AssistantMessage, Chunk, Message, ModelRequest, ModelStream, Reply } from '../../seams/llm.ts'
import type { Endpoint } from './endpoint.ts'
import { classify } from './failures.ts'
import { dataUrl, finished, portableCall, portableId, wellFormed } from './portable.ts'
import { portableTool } from './portable-schema.ts'

type Item = Responses.ResponseOutputItem

export function responsesBody(
  model: string,
  request: ModelRequest,
  sessionId?: string,
): Responses.ResponseCreateParamsStreaming {
  return wellFormed({
    model,
    instructions: request.system,
    input: request.messages.flatMap(toItems),
    // Strict is the default here, and refuses a schema with an optional property.
    tools: request.tools.map((tool) => ({ type: 'function', ...portableTool(tool), strict: false })),
    max_output_tokens: request.maxTokens,
    temperature: request.temperature,
    ...(request.effort && { reasoning: { effort: request.effort } }),
    // The log is the only state, so reasoning travels with each request. Older models have none to include.
    store: false,
    ...(!/^gpt-[34]/.test(model) && { include: ['reasoning.encrypted_content'] }),
    // Requests with the same key go to the same cache.
    prompt_cache_key: sessionId,
    stream: true,
  }) as Responses.ResponseCreateParamsStreaming
}

function toItems(message: Message): object[] {
  if (message.role === 'assistant') return assistantItems(message)
  const images = message.images?.map((image) => ({ type: 'input_image', image_url: dataUrl(image), detail: 'auto' }))
  const content = images ? [{ type: 'input_text', text: message.text }, ...images] : message.text
  if (message.role === 'user') return [{ role: 'user', content }]
  return [{ type: 'function_call_output', call_id: portableId(message.callId), output: content }]
}

function assistantItems({ text, calls, opaque, stale }: AssistantMessage): object[] {
  const wireCalls = calls
    .map(portableCall)
    .map(({ id, name, args }) => ({ type: 'function_call', call_id: portableId(id), name, arguments: args }))
  // An item with an id is refused without the reasoning that came with it, so it is all of them or none.
  if (!opaque) return [...(text ? [{ role: 'assistant', content: text }] : []), ...wireCalls]
  if (stale) return [...(opaque as unknown as Item[]).flatMap(plainMessage), ...wireCalls]
  return (opaque as unknown as Item[]).map((item) =>
    item.type === 'function_call' ? { ...item, ...wireCalls.shift() } : item,
  )
}

/** Without its `phase`, the model would take a remark on the way for a final answer. */
function plainMessage(item: Item): object[] {
  const content = item.type === 'message' ? (item.content ?? []).map(textOf).join('') : ''
  return content ? [{ role: 'assistant', content, phase: 'phase' in item ? item.phase : undefined }] : []
}

function textOf(part: Responses.ResponseOutputMessage['content'][number]): string {
  return part.type === 'refusal' ? part.refusal : part.text
}

const chunkKinds: Record<string, Chunk['kind']> = {
  'response.output_text.delta': 'text',
  'response.refusal.delta': 'text',
  'response.reasoning_summary_text.delta': 'reasoning',
  'response.reasoning_text.delta': 'reasoning',
  'response.function_call_arguments.delta': 'args',
}

/** Nothing if the stream ended early. */
export async function readResponse(
  events: AsyncIterable<Responses.ResponseStreamEvent>,
  endpoint: Endpoint,
  onChunk: ModelStream['onChunk'],
): Promise<Reply | undefined> {
  const items = new Map<number, Item>()
  const said = { text: '', reasoning: '' }
  for await (const event of events) {
    const kind = chunkKinds[event.type]
    if (kind && 'delta' in event && 'output_index' in event) {
      const item = items.get(event.output_index)
      if (kind !== 'args') said[kind] += event.delta
      else if (item?.type === 'function_call') item.arguments += event.delta
      onChunk({ kind, text: event.delta, ...(kind === 'args' && { index: event.output_index }) })
    }
    // The copy in `done` replaces the one in `added`, whose encrypted content may be incomplete.
    if (event.type === 'response.output_item.added' || event.type === 'response.output_item.done')
      items.set(event.output_index, event.item)
    if (event.type === 'error') throw classify(endpoint, { body: event })
    if (event.type === 'response.failed') throw classify(endpoint, { body: event.response.error })
    if (event.type === 'response.completed' || event.type === 'response.incomplete')
      return replyOf(event.response, items.size > 0 ? [...items.values()] : (event.response.output ?? []), said)
  }
  return undefined
}

function replyOf(response: Responses.Response, items: Item[], said: Pick<Reply, 'text' | 'reasoning'>): Reply {
  const { usage, incomplete_details: incomplete } = response
  const parts = items.flatMap((item) => (item.type === 'message' ? (item.content ?? []) : []))
  const refused = incomplete?.reason === 'content_filter' || parts.some(({ type }) => type === 'refusal')
  const cut = incomplete || response.status === 'incomplete'
  const replayable = !cut && items.every((item) => item.type !== 'reasoning' || item.encrypted_content)
  const reply = {
    text: said.text || parts.map(textOf).join(''),
    reasoning: said.reasoning,
    calls: items.flatMap((item) =>
      item.type === 'function_call' ? { id: item.call_id, name: item.name, args: item.arguments } : [],
    ),
    usage: usage
      ? {
          inputTokens: usage.input_tokens,
          outputTokens: usage.output_tokens,
          cacheReadTokens: usage.input_tokens_details?.cached_tokens ?? 0,
          cacheWriteTokens: usage.input_tokens_details?.cache_write_tokens ?? 0,
        }
      : undefined,
    // Reasoning is refused without the item that followed it.
    ...(replayable && items[0] && { opaque: items.slice(0, lastSpoken(items) + 1) as unknown as Json }),
  }
  return finished(reply, refused ? 'refusal' : cut ? 'length' : undefined)
}

function lastSpoken(items: Item[]): number {
  return items.findLastIndex(({ type }) => type !== 'reasoning')
}
