import type { Json, JsonObject } from '../../seams/json.ts'
import type { AssistantMessage, Image, Message, ModelRequest } from '../../seams/llm.ts'
import type { ChatVendor } from './chat-vendors.ts'
import { dataUrl, portableCall, wellFormed } from './portable.ts'

/** The opaque state of a Chat Completions reply. */
export type ChatState = {
  /** The name under which the reasoning came. */
  field?: string
  /** OpenRouter's `reasoning_details`. */
  details?: JsonObject[]
  /** Gemini's `extra_content`, for each call. */
  extras?: Json[]
  /** The same for the message. */
  extra?: Json
}

export function chatBody(vendor: ChatVendor, model: string, request: ModelRequest): object {
  const { system, messages, tools, maxTokens, temperature, effort } = request
  return wellFormed({
    model,
    messages: [{ role: 'system', content: system }, ...toWire(vendor, messages)],
    ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: 'function', function: tool })) }),
    max_tokens: maxTokens,
    temperature,
    ...(effort && (vendor.effort?.(effort) ?? { reasoning_effort: effort })),
    stream: true,
    stream_options: { include_usage: true },
  })
}

/** A tool message takes only text, so its images follow the step's last result in a user message. */
function* toWire(vendor: ChatVendor, messages: Message[]): Generator<object> {
  let held: object[] = []
  for (const [index, message] of messages.entries()) {
    if (message.role === 'assistant') yield assistant(vendor, message)
    else if (message.role === 'user')
      yield { role: 'user', content: message.images ? parts(message.text, message.images) : message.text }
    else {
      yield { role: 'tool', tool_call_id: message.callId, content: message.text }
      if (message.images) held.push(...parts(`From the result of call ${message.callId}:`, message.images))
      if (held.length === 0 || messages[index + 1]?.role === 'tool') continue
      yield { role: 'user', content: held }
      held = []
    }
  }
}

function parts(text: string, images: Image[]): object[] {
  const shown = images.map((image) => ({ type: 'image_url', image_url: { url: dataUrl(image) } }))
  return text ? [{ type: 'text', text }, ...shown] : shown
}

function assistant(vendor: ChatVendor, { text, reasoning, calls, opaque, stale }: AssistantMessage): object {
  const { field, details, extras, extra } = (opaque ?? {}) as ChatState
  // Anthropic's signatures cover what stands before them. Gemini's do not, and it insists on having them back.
  const kept = details?.filter(({ format }) => !stale || !String(format).startsWith('anthropic'))
  const reasoningField = vendor.reasoningField ?? (details ? undefined : field)
  const toolCalls = calls.map(portableCall).map(({ id, name, args }, index) => ({
    id,
    type: 'function',
    function: { name, arguments: args },
    extra_content: extras?.[index] ?? (index === 0 ? vendor.unsigned : undefined),
  }))
  return {
    role: 'assistant',
    content: text,
    extra_content: extra,
    ...(reasoningField && { [reasoningField]: reasoning }),
    ...(kept?.[0] && { reasoning_details: kept }),
    ...(calls[0] && { tool_calls: toolCalls }),
  }
}
