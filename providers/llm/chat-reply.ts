import { parseJson } from '../../base/json.ts'
import { UnlikelyToPass } from '../../base/model-errors.ts'
import type { Json, JsonObject } from '../../seams/json.ts'
import type { ModelCall, ModelStream, Reply, Usage } from '../../seams/llm.ts'
import { MarkupFilter, parseDsml, splitUnopenedThought } from './chat-markup.ts'
import type { ChatState } from './chat-request.ts'
import { splitTextCalls } from './chat-text-calls.ts'
import type { Exchange } from './exchange.ts'
import { classify } from './failures.ts'
import { finished } from './portable.ts'

// What servers send, which is looser than the client's types.
interface Part {
  text?: string
  thinking?: Part[]
}
interface CallDelta {
  index?: number
  id?: string
  function?: { name?: string; arguments?: string | JsonObject }
  extra_content?: Json
}
interface Delta {
  content?: string | Part[] | null
  refusal?: string | null
  reasoning?: string | null
  reasoning_content?: string | null
  reasoning_details?: JsonObject[]
  tool_calls?: CallDelta[]
  extra_content?: Json
}
interface WireUsage {
  prompt_tokens?: number
  completion_tokens?: number
  total_tokens?: number
  prompt_cache_hit_tokens?: number
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number }
}
interface WireChunk {
  choices?: { delta?: Delta; finish_reason?: string | null; error?: unknown }[]
  usage?: WireUsage | null
}

const cuts: Record<string, 'length' | 'refusal'> = {
  length: 'length',
  model_length: 'length',
  content_filter: 'refusal',
}
const broken = /error|insufficient_system_resource|abort|malformed/i

/** Nothing if the stream ended early. */
export async function readChatReply(
  chunks: AsyncIterable<unknown>,
  exchange: Exchange,
  onChunk: ModelStream['onChunk'],
  hasTools: boolean,
): Promise<Reply | undefined> {
  const draft = new Draft(onChunk, hasTools)
  let finish: string | undefined
  let usage: Usage | undefined
  for await (const chunk of chunks as AsyncIterable<WireChunk>) {
    const { delta, finish_reason: reason, error } = chunk.choices?.[0] ?? {}
    if (error || broken.test(reason ?? ''))
      throw classify(exchange.endpoint, { body: error ?? `the answer was given up (${reason})` })
    draft.add(delta ?? {})
    finish ||= reason ?? undefined
    if (chunk.usage) usage = usageOf(chunk.usage)
  }
  const dsml = draft.markup.end()
  const reply = { ...draft.reply(), usage }
  // Some gateways send no finish reason. The end mark then counts, if something else shows that nothing is missing.
  const whole = reply.calls[0] ? reply.calls.every(({ args }) => parseJson(args)) : usage
  if (!finish && !(exchange.done && whole)) return undefined
  const cut = cuts[finish ?? '']
  if (cut || reply.calls.length > 0 || !hasTools) return finished(reply, cut)
  const written = dsml ? { text: reply.text, calls: parseDsml(dsml) } : splitTextCalls(reply.text)
  if (!written) return finished(reply)
  if (written.calls) return finished({ ...reply, text: written.text, calls: written.calls })
  const fault = dsml
    ? 'DSML text that cannot be read.'
    : "text that cannot be read. Turn on the server's parser for tool calls."
  throw new UnlikelyToPass(`The model at ${exchange.endpoint.address} wrote a tool call as ${fault}`)
}

function usageOf(usage: WireUsage): Usage {
  const inputTokens = usage.prompt_tokens ?? 0
  return {
    inputTokens,
    // xAI and Gemini count reasoning in the total only.
    outputTokens: Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - inputTokens),
    cacheReadTokens: usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? 0,
    cacheWriteTokens: usage.prompt_tokens_details?.cache_write_tokens ?? 0,
  }
}

class Draft {
  readonly markup: MarkupFilter
  readonly #onChunk: ModelStream['onChunk']
  readonly #said = { text: '', reasoning: '' }
  readonly #calls: (ModelCall & { index?: number; extra?: Json })[] = []
  readonly #state: ChatState = {}

  constructor(onChunk: ModelStream['onChunk'], hasTools: boolean) {
    this.markup = new MarkupFilter((kind, text) => this.#say(kind, text), hasTools)
    this.#onChunk = onChunk
  }

  add(delta: Delta): void {
    const field = (['reasoning_content', 'reasoning'] as const).find((name) => delta[name])
    if (field) {
      this.#state.field = field
      this.#say('reasoning', delta[field])
    }
    for (const part of Array.isArray(delta.content) ? delta.content : [{ text: delta.content ?? delta.refusal }]) {
      for (const { text } of ('thinking' in part && part.thinking) || []) this.#say('reasoning', text)
      if (part.text) this.markup.add(part.text)
    }
    if (delta.extra_content) this.#state.extra = delta.extra_content
    for (const detail of delta.reasoning_details ?? []) this.#addDetail(detail)
    for (const call of delta.tool_calls ?? []) this.#addCall(call)
  }

  reply(): Omit<Reply, 'finish'> {
    const extras = this.#calls.map(({ extra }) => extra ?? null)
    const opaque = {
      ...this.#state,
      ...(this.markup.thought && { tagged: true }),
      ...(extras.some(Boolean) && { extras }),
    }
    const calls = this.#calls.map(({ id, name, args }) => ({ id, name, args }))
    const said = this.#said.reasoning ? this.#said : splitUnopenedThought(this.#said.text)
    return { ...said, calls, ...(Object.keys(opaque).length > 0 && { opaque }) }
  }

  #say(kind: 'text' | 'reasoning', text: string | null | undefined): void {
    if (!text) return
    this.#said[kind] += text
    this.#onChunk({ kind, text })
  }

  /** Text and summaries come in fragments, with the signature in one of its own. Encrypted entries come whole. */
  #addDetail(detail: JsonObject): void {
    this.#state.details ??= []
    const last = this.#state.details.at(-1)
    if (!last || last.type !== detail.type || last.index !== detail.index || 'data' in detail)
      return void this.#state.details.push({ ...detail })
    for (const [key, value] of Object.entries(detail)) {
      if (key === 'text' || key === 'summary') last[key] = `${last[key] ?? ''}${value ?? ''}`
      else last[key] ||= value
    }
  }

  /** An index may be missing, start at 1 or be the same for all calls; an id or a name may be repeated or empty. */
  #addCall({ index, id, function: part, extra_content }: CallDelta): void {
    const given = part?.arguments ?? ''
    const text = typeof given === 'string' ? given : JSON.stringify(given)
    const sameId = (other: ModelCall): boolean => !id || !other.id || other.id === id
    let call = this.#calls.findLast((other) => (index ?? other.index) === other.index && (sameId(other) || !part?.name))
    if (!call || (part?.name && text.startsWith('{') && parseJson(call.args))) {
      call = { id: '', name: '', args: '', index }
      this.#calls.push(call)
    }
    call.id ||= id ?? ''
    call.name ||= part?.name ?? ''
    call.extra ??= extra_content
    call.args += text
    this.#onChunk({ kind: 'args', text, index: this.#calls.indexOf(call) })
  }
}
