// The chat templates of Mistral and Gemma refuse two user messages in a row, and one straight after a tool result.

export interface WireMessage {
  role: string
  content: string | object[]
  [field: string]: unknown
}

/** Models that are known by their names to have such a template. */
export const alternatingModels = /(mi[sx]|mini|dev|code|magi|pix|vox)s?tral|gemma/i
/** How a server says that its model has one. */
export const rolesRefused = /roles must alternate|Unexpected role 'user' after|invalid_request_message_order/i

/**
 * Joins user messages that follow each other, and closes a step with a short reply before the user speaks. Neither
 * depends on what comes later, so a request still begins with the text of the one before.
 */
export function alternate(messages: WireMessage[]): WireMessage[] {
  const turns: WireMessage[] = []
  for (const message of messages) {
    const last = turns.at(-1)
    if (message.role === 'user' && last?.role === 'user') {
      last.content = join(last.content, message.content)
      continue
    }
    if (message.role === 'user' && last?.role === 'tool')
      turns.push({ role: 'assistant', content: '(Results received.)' })
    turns.push({ ...message })
  }
  return turns
}

function join(first: WireMessage['content'], second: WireMessage['content']): WireMessage['content'] {
  if (typeof first === 'string' && typeof second === 'string') return `${first}\n\n${second}`
  return [first, second].flatMap((content) => (typeof content === 'string' ? { type: 'text', text: content } : content))
}
