import type Anthropic from '@anthropic-ai/sdk'
import type { Json } from '../../seams/json.ts'
import type { Chunk, ModelStream, Reply } from '../../seams/llm.ts'
import type { Endpoint } from './endpoint.ts'
import { classify } from './failures.ts'
import { finished } from './portable.ts'

/** `args` gathers the JSON text of a call. */
type Block = Anthropic.ContentBlock & { args?: string }
type Counts = Partial<Record<`${'input' | 'output' | 'cache_read_input' | 'cache_creation_input'}_tokens`, number>>

const cuts: Record<string, 'length' | 'refusal'> = { max_tokens: 'length', refusal: 'refusal' }
const broken = ['model_context_window_exceeded', 'pause_turn', 'schema_enforcement_failed']

/** Nothing if the stream ended early. */
export async function readMessage(
  events: AsyncIterable<Anthropic.RawMessageStreamEvent>,
  endpoint: Endpoint,
  onChunk: ModelStream['onChunk'],
): Promise<Reply | undefined> {
  const blocks = new Map<number, Block>()
  const counts: Counts = {}
  // Counts are running totals, and a later event may leave one null.
  const count = (usage: object = {}): unknown =>
    Object.assign(counts, Object.fromEntries(Object.entries(usage).filter(([, value]) => value !== null)))
  let stop: string | null = null
  for await (const event of events) {
    if (event.type === 'message_start') count(event.message.usage)
    if (event.type === 'content_block_start') blocks.set(event.index, event.content_block)
    if (event.type === 'content_block_delta') {
      const chunk = extend(blocks.get(event.index), event)
      if (chunk) onChunk(chunk)
    }
    if (event.type === 'message_delta') {
      count(event.usage)
      stop = event.delta.stop_reason ?? stop
    }
    if (event.type !== 'message_stop' || !stop) continue
    if (broken.includes(stop)) throw classify(endpoint, { body: `the answer was given up (${stop})` })
    return finished(replyOf([...blocks.values()], counts), cuts[stop])
  }
  return undefined
}

function extend(block: Block | undefined, { delta, index }: Anthropic.RawContentBlockDeltaEvent): Chunk | undefined {
  if (block?.type === 'text' && delta.type === 'text_delta') {
    block.text += delta.text
    return { kind: 'text', text: delta.text }
  }
  if (block?.type === 'tool_use' && delta.type === 'input_json_delta') {
    block.args = (block.args ?? '') + delta.partial_json
    return { kind: 'args', text: delta.partial_json, index }
  }
  if (block?.type !== 'thinking') return undefined
  if (delta.type === 'signature_delta') block.signature = (block.signature ?? '') + delta.signature
  if (delta.type !== 'thinking_delta') return undefined
  block.thinking += delta.thinking
  return { kind: 'reasoning', text: delta.thinking }
}

function replyOf(blocks: Block[], counts: Counts): Omit<Reply, 'finish'> {
  const { cache_read_input_tokens: cacheReadTokens = 0, cache_creation_input_tokens: cacheWriteTokens = 0 } = counts
  const inputTokens = (counts.input_tokens ?? 0) + cacheReadTokens + cacheWriteTokens
  const given = (input: unknown): string => (Object.keys(input ?? {}).length > 0 ? JSON.stringify(input) : '')
  // A call keeps only its place among the blocks. Thinking that was cut off has no signature, and would be refused.
  const order = blocks
    .filter((block) => block.type !== 'thinking' || block.signature)
    .map((block) => (block.type === 'tool_use' ? { type: block.type } : block))
  return {
    text: blocks.map((block) => (block.type === 'text' ? block.text : '')).join(''),
    reasoning: blocks.map((block) => (block.type === 'thinking' ? block.thinking : '')).join(''),
    calls: blocks.flatMap((block) =>
      block.type === 'tool_use' ? { id: block.id, name: block.name, args: block.args || given(block.input) } : [],
    ),
    usage: { inputTokens, outputTokens: counts.output_tokens ?? 0, cacheReadTokens, cacheWriteTokens },
    ...(order.some(({ type }) => type.endsWith('thinking')) && { opaque: order as unknown as Json }),
  }
}
