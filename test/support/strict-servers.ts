// Scripted models behind each protocol. They refuse what the vendors' documentation says that the real APIs refuse.
import assert from 'node:assert/strict'
import type { IncomingHttpHeaders, ServerResponse } from 'node:http'
import { text } from 'node:stream/consumers'
import { crc32 } from 'node:zlib'
import { serve } from './chat-server.ts'

// biome-ignore lint/suspicious/noExplicitAny: a request is whatever the adapter sent
export type Wire = any
/** `cut` stops at the output limit, and `drop` leaves out that many of the last events. */
export type Turn = { text?: string; args?: string[]; id?: string; cut?: boolean; drop?: number }
export type Answer = Turn | ((response: ServerResponse) => unknown)

const name = /^[\w-]{1,64}$/
const idOf = (turn: Turn, n: number, index: number) => `${turn.id ?? 'call'}_${n}_${index}`
const halves = (whole: string) => [whole.slice(0, 5), whole.slice(5)]

const chat = {
  path: /\/chat\/completions$/,
  check(body: Wire) {
    assert(body.tools?.length !== 0 && !body.tool_choice)
    if (body.model.includes('devstral')) {
      const spoken = body.messages.filter(
        ({ role, tool_calls }: Wire) => role === 'user' || (role === 'assistant' && !tool_calls),
      )
      for (const [index, { role }] of spoken.entries()) assert.equal(role, index % 2 ? 'assistant' : 'user')
    }
    let open: string[] = []
    for (const message of body.messages) {
      if (message.role === 'tool') {
        assert.equal(message.tool_call_id, open.shift())
        assert.equal(typeof message.content, 'string')
        continue
      }
      assert.deepEqual(open, [])
      if (message.role !== 'assistant') continue
      assert.equal(typeof message.content, 'string')
      assert(message.content || message.tool_calls.length > 0)
      if (body.model.startsWith('deepseek')) assert.equal(typeof message.reasoning_content, 'string')
      for (const call of message.tool_calls ?? []) assert(JSON.parse(call.function.arguments))
      open = message.tool_calls?.map((call: Wire) => call.id) ?? []
    }
    assert.deepEqual(open, [])
  },
  events(turn: Turn, n: number): Wire[] {
    const delta = (delta: object, finish_reason?: string) => ({ choices: [{ delta, finish_reason }] })
    const usage = { prompt_tokens: 100, completion_tokens: 20, prompt_tokens_details: { cached_tokens: 60 } }
    return [
      delta({ reasoning_content: `sealed-${n}` }),
      ...halves(turn.text ?? '').map((content) => delta({ content })),
      ...(turn.args ?? []).flatMap((args, index) => [
        delta({ tool_calls: [{ index, id: idOf(turn, n, index), function: { name: 'look' } }] }),
        ...halves(args).map((part) => delta({ tool_calls: [{ index, function: { arguments: part } }] })),
      ]),
      { ...delta({}, turn.cut ? 'length' : turn.args ? 'tool_calls' : 'stop'), usage },
    ]
  },
}

const responses = {
  path: /\/responses$/,
  check(body: Wire) {
    assert.deepEqual([body.store, body.include, body.max_tokens], [false, ['reasoning.encrypted_content'], undefined])
    for (const tool of body.tools) assert(name.test(tool.name) && tool.strict === false)
    const ids = (type: string) => body.input.flatMap((item: Wire) => (item.type === type ? item.call_id : []))
    assert.deepEqual(ids('function_call'), ids('function_call_output'))
    for (const [index, item] of body.input.entries()) {
      if (item.type === 'function_call') assert(name.test(item.call_id) && JSON.parse(item.arguments))
      if (item.type === 'reasoning') assert(item.encrypted_content === `sealed-${item.id}` && body.input[index + 1].id)
      else if (item.id) assert(body.input[index - 1].id, 'an item came without its reasoning')
    }
  },
  events(turn: Turn, n: number): Wire[] {
    const items: Wire[] = [
      { type: 'reasoning', id: `${n}`, summary: [], encrypted_content: `sealed-${n}` },
      ...(turn.text
        ? [{ type: 'message', id: `msg_${n}`, role: 'assistant', content: [{ type: 'output_text', text: turn.text }] }]
        : []),
      ...(turn.args ?? []).map((args, index) => ({
        type: 'function_call',
        id: `fc_${n}_${index}`,
        call_id: idOf(turn, n, index),
        name: 'look',
        arguments: args,
      })),
    ]
    const usage = { input_tokens: 100, output_tokens: 20, input_tokens_details: { cached_tokens: 60 } }
    return [
      ...items.flatMap((item, output_index) => [
        {
          type: 'response.output_item.added',
          output_index,
          item: { ...item, arguments: '', encrypted_content: 'part' },
        },
        ...(item.content ? [{ type: 'response.output_text.delta', output_index, delta: turn.text }] : []),
        { type: 'response.output_item.done', output_index, item },
      ]),
      turn.cut
        ? { type: 'response.incomplete', response: { usage, incomplete_details: { reason: 'max_output_tokens' } } }
        : { type: 'response.completed', response: { usage } },
    ]
  },
}

const messages = {
  path: /^\/v1\/messages$|^\/model\/.+\/invoke-with-response-stream$/,
  check(body: Wire) {
    assert(body.max_tokens > 0 && JSON.stringify(body).split('"cache_control"').length <= 5)
    let open: string[] = []
    for (const [index, { role, content }] of body.messages.entries()) {
      assert(role === (index % 2 ? 'assistant' : 'user') && content.length > 0)
      assert.deepEqual(
        content.slice(0, open.length).map((block: Wire) => block.tool_use_id),
        open,
      )
      open = content.flatMap((block: Wire) => (block.type === 'tool_use' ? block.id : []))
      for (const block of content.flatMap((block: Wire) => [block, ...(block.content ?? [])])) {
        if (block.type === 'text') assert(block.text.trim())
        if (block.type === 'tool_use') assert(name.test(block.id) && typeof block.input === 'object')
        if (block.type === 'thinking') assert.equal(block.signature, `sealed-${block.thinking}`)
      }
    }
    assert.deepEqual([open, body.messages.at(-1).role], [[], 'user'])
  },
  events(turn: Turn, n: number): Wire[] {
    const blocks: object[][] = [
      [
        { type: 'thinking', thinking: '' },
        { type: 'thinking_delta', thinking: `${n}` },
        { type: 'signature_delta', signature: `sealed-${n}` },
      ],
      [{ type: 'redacted_thinking', data: 'redacted' }],
      [{ type: 'text', text: '' }, ...halves(turn.text ?? '').map((text) => ({ type: 'text_delta', text }))],
      ...(turn.args ?? []).map((args, index) => [
        { type: 'tool_use', id: idOf(turn, n, index), name: 'look', input: {} },
        ...halves(args).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      ]),
    ]
    const stop_reason = turn.cut ? 'max_tokens' : turn.args ? 'tool_use' : 'end_turn'
    return [
      {
        type: 'message_start',
        message: { usage: { input_tokens: 40, cache_read_input_tokens: 60, output_tokens: 1 } },
      },
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        { type: 'content_block_start', index, content_block },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]),
      { type: 'message_delta', delta: { stop_reason }, usage: { input_tokens: null, output_tokens: 20 } },
      { type: 'message_stop' },
    ]
  },
}

export const sse = (event: Wire) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`

/** One message of AWS's binary event stream. */
function awsFrame(event: object) {
  const word = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex')
  const header = (key: string, value: string) =>
    Buffer.from([key.length, ...Buffer.from(key), 7, 0, value.length, ...Buffer.from(value)])
  const sealed = (...parts: Buffer[]) => Buffer.concat([...parts, word(crc32(Buffer.concat(parts)))])
  const headers = Buffer.concat([header(':message-type', 'event'), header(':event-type', 'chunk')])
  const payload = Buffer.from(JSON.stringify({ bytes: Buffer.from(JSON.stringify(event)).toString('base64') }))
  return sealed(sealed(word(16 + headers.length + payload.length), word(headers.length)), headers, payload)
}

/** Speaks the protocol that the path asks for. Answers are taken from the front of `script`. */
export async function strictServer(script: Answer[] = [], pages: Record<string, object> = {}) {
  const requests: { path: string; headers: IncomingHttpHeaders; body: Wire }[] = []
  const url = await serve(async (request, response) => {
    const [path = ''] = String(request.url).split('?')
    const json = (status: number, body: object) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
    const protocol = [chat, responses, messages].find((one) => one.path.test(path))
    if (!protocol) return json(pages[path] ? 200 : 404, pages[path] ?? {})
    const raw = await text(request)
    const n = requests.push({ path, headers: request.headers, body: JSON.parse(raw) })
    try {
      for (const tool of JSON.parse(raw).tools ?? []) {
        const schema = tool.input_schema ?? tool.parameters ?? tool.function.parameters
        assert(!schema.anyOf && !schema.oneOf && !schema.allOf, 'a combination at the top of a schema')
      }
      assert.doesNotMatch(raw, /\\ud[89a-f]/, 'half a character')
      protocol.check(JSON.parse(raw))
    } catch (error) {
      return json(400, { error: { type: 'invalid_request_error', message: String(error) } })
    }
    const answer = script.shift() ?? { text: 'Done.' }
    if (typeof answer === 'function') return answer(response)
    const events = protocol.events(answer, n).slice(0, answer.drop && -answer.drop)
    const aws = path.startsWith('/model/')
    response.writeHead(200, { 'content-type': aws ? 'application/vnd.amazon.eventstream' : 'text/event-stream' })
    for (const event of events) response.write(aws ? awsFrame(event) : sse(event))
    return response.end(protocol === chat && !answer.drop ? 'data: [DONE]\n\n' : '')
  })
  return { url, requests, script }
}
