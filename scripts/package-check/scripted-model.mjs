// A scripted model behind each protocol. Its first reply is a program, and its second is an answer.
import { text as readText } from 'node:stream/consumers'

function chatEvents({ args, text }) {
  const call = { index: 0, id: 'call_1', function: { name: 'run_code', arguments: args } }
  const delta = args ? { tool_calls: [call] } : { content: text }
  return [{ choices: [{ index: 0, delta, finish_reason: args ? 'tool_calls' : 'stop' }] }]
}

function responsesEvents({ args, text }) {
  const item = args
    ? { type: 'function_call', id: 'fc_1', call_id: 'call_1', name: 'run_code', arguments: args }
    : { type: 'message', id: 'msg_1', role: 'assistant', content: [{ type: 'output_text', text }] }
  return [
    { type: 'response.output_item.added', output_index: 0, item },
    { type: 'response.output_item.done', output_index: 0, item },
    { type: 'response.completed', response: {} },
  ]
}

function messagesEvents({ args, text }) {
  const block = args ? { type: 'tool_use', id: 'call_1', name: 'run_code', input: {} } : { type: 'text', text: '' }
  const delta = args ? { type: 'input_json_delta', partial_json: args } : { type: 'text_delta', text }
  return [
    { type: 'message_start', message: { usage: { input_tokens: 1, output_tokens: 1 } } },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: args ? 'tool_use' : 'end_turn' }, usage: { output_tokens: 1 } },
    { type: 'message_stop' },
  ]
}

const eventsByPath = { completions: chatEvents, responses: responsesEvents, messages: messagesEvents }

/** Gives the server's address, and the path and body of each request that it gets. */
export async function scriptedModel(workspace, code, answer) {
  const requests = []
  const url = await workspace.serve(async (request, response) => {
    const eventsOf = eventsByPath[request.url.split(/[/?]/).find((part) => Object.hasOwn(eventsByPath, part))]
    if (!eventsOf) return response.writeHead(404).end()
    const count = requests.push({ path: request.url, body: await readText(request) })
    const reply = count === 1 ? { args: JSON.stringify({ code, description: 'A scripted program' }) } : { text: answer }
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for (const event of eventsOf(reply)) {
      if (event.type) response.write(`event: ${event.type}\n`)
      response.write(`data: ${JSON.stringify(event)}\n\n`)
    }
    return response.end(eventsOf === chatEvents ? 'data: [DONE]\n\n' : '')
  })
  return { url, requests }
}
