import type Anthropic from '@anthropic-ai/sdk'
import type { AssistantMessage, Image, Message, ModelRequest } from '../../seams/llm.ts'
import { portableCall, portableId, wellFormed } from './portable.ts'
import { portableTool } from './portable-schema.ts'

type Block = { type: string; text?: string; cache_control?: object; [field: string]: unknown }
type Turn = { role: 'user' | 'assistant'; content: Block[] }

const breakpoint = { type: 'ephemeral' }
/** Models up to 4.5 think on a budget, and only when asked. */
const budgeted = /claude-(3|\w+-4(-[015])?(-\d{8}|$))/
const budgets: Record<string, number> = { low: 2048, medium: 8192 }

export function messagesBody(model: string, request: ModelRequest): Anthropic.MessageCreateParamsStreaming {
  const { system, tools, temperature, effort, maxTokens = 32_000 } = request
  const messages = toTurns(request.messages)
  // The last writes the cache. The one before reads what the previous request wrote, however many blocks lie between.
  for (const { content } of messages.filter(({ role }) => role === 'user').slice(-2))
    Object.assign(content.at(-1) ?? {}, { cache_control: breakpoint })
  const offers = tools
    .map(portableTool)
    .map(({ name, description, parameters }) => ({ name, description, input_schema: parameters }))
  return wellFormed({
    model,
    max_tokens: maxTokens,
    temperature,
    ...thinking(model, effort, maxTokens),
    ...(offers[0] && { tools: offers }),
    ...(system.trim() && { system: [{ type: 'text', text: system, cache_control: breakpoint }] }),
    messages,
    stream: true,
  }) as Anthropic.MessageCreateParamsStreaming
}

function thinking(model: string, effort: string | undefined, maxTokens: number): object {
  if (!effort) return {}
  if (effort === 'none') return { thinking: { type: 'disabled' } }
  if (!budgeted.test(model)) return { thinking: { type: 'adaptive' }, output_config: { effort } }
  const budget = Math.min(budgets[effort] ?? 16_000, Math.floor(maxTokens / 2))
  return budget < 1024 ? {} : { thinking: { type: 'enabled', budget_tokens: budget } }
}

/** Roles alternate, so the results of a step and any text after them share one turn. */
function toTurns(messages: Message[]): Turn[] {
  const turns: Turn[] = []
  for (const message of messages) {
    const role = message.role === 'assistant' ? 'assistant' : 'user'
    const last = turns.at(-1)
    if (last?.role === role) last.content.push(...toBlocks(message))
    else turns.push({ role, content: toBlocks(message) })
  }
  return turns
}

function toBlocks(message: Message): Block[] {
  if (message.role === 'assistant') return assistantBlocks(message)
  const content = shown(message.text, message.images)
  if (message.role === 'user') return content
  return [{ type: 'tool_result', tool_use_id: portableId(message.callId), content, is_error: message.isError }]
}

/** Blank text is refused. */
function shown(text: string, images: Image[] = []): Block[] {
  const blocks = images.map(({ mediaType, base64 }) => ({
    type: 'image',
    source: { type: 'base64', media_type: mediaType, data: base64 },
  }))
  if (text.trim()) return [{ type: 'text', text }, ...blocks]
  return blocks[0] ? blocks : [{ type: 'text', text: '(empty)' }]
}

function assistantBlocks({ text, calls, opaque, stale }: AssistantMessage): Block[] {
  const uses = calls
    .map(portableCall)
    .map(({ id, name, args }) => ({ type: 'tool_use', id: portableId(id), name, input: JSON.parse(args) }))
  const blocks: Block[] =
    opaque && !stale
      ? (opaque as Block[]).flatMap((block) => (block.type === 'tool_use' ? (uses.shift() ?? []) : block))
      : [{ type: 'text', text }, ...uses]
  return blocks.filter((block) => block.type !== 'text' || block.text?.trim())
}
