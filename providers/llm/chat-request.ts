import type { Json, JsonObject } from '../../seams/json.ts'
import type { AssistantMessage, Image, Message, ModelRequest } from '../../seams/llm.ts'
import { alternate, type WireMessage } from './chat-roles.ts'
import type { ChatVendor } from './chat-vendors.ts'
import { dataUrl, portableCall, wellFormed } from './portable.ts'
import { portableTool } from './portable-schema.ts'

/** The opaque state of a Chat Completions reply. */
export type ChatState = {
  /** The name under which the reasoning came. */
  field?: string
  /** The reasoning came in the text, between `<think>` tags. */
  tagged?: boolean
  /** OpenRouter's `reasoning_details`. */
  details?: JsonObject[]
  /** Gemini's `extra_content`, for each call. */
  extras?: Json[]
  /** The same for the message. */
  extra?: Json
}

const breakpoint = { cache_control: { type: 'ephemeral' } }

export function chatBody(vendor: ChatVendor, model: string, request: ModelRequest, alternating: boolean): object {
  const { system, messages, tools, maxTokens, temperature, effort } = request
  const turns = [...toWire(vendor, messages)]
  const cached = vendor.cachesOnRequest?.test(model)
  const instructions = cached && system ? [{ type: 'text', text: system, ...breakpoint }] : system
  return wellFormed({
    model,
    messages: [{ role: 'system', content: instructions }, ...(alternating ? alternate(turns) : turns)],
    // At the top level, the breakpoint stands for one on the last message.
    ...(cached && breakpoint),
    ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: 'function', function: portableTool(tool) })) }),
    max_tokens: maxTokens ?? vendor.maxTokens?.(model, effort),
    temperature,
    ...(effort && (vendor.effort?.(effort) ?? { reasoning_effort: effort })),
    stream: true,
    stream_options: { include_usage: true },
  })
}

/** A tool message takes only text, so its images follow the step's last result in a user message. */
function* toWire(vendor: ChatVendor, messages: Message[]): Generator<WireMessage> {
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

function assistant(vendor: ChatVendor, { text, reasoning, calls, opaque, stale }: AssistantMessage): WireMessage {
  const { field, tagged, details, extras, extra } = (opaque ?? {}) as ChatState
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
    content: tagged && !reasoningField ? `<think>${reasoning}</think>${text}` : text,
    extra_content: extra,
    ...(reasoningField && { [reasoningField]: reasoning }),
    ...(kept?.[0] && { reasoning_details: kept }),
    ...(calls[0] && { tool_calls: toolCalls }),
  }
}
