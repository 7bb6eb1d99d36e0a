import { expect, test } from 'vitest'
import { withProviders } from '../support/providers.ts'
import { sse } from '../support/strict-servers.ts'

const oddCalls = {
  'deepseek/deepseek-flash': [
    { choices: [{ delta: { tool_calls: [{ id: 5, function: { name: 7 } }] }, finish_reason: 'tool_calls' }] },
  ],
  'openai/gpt-5': [
    {
      type: 'response.completed',
      response: { output: [{ type: 'function_call', id: 3, name: {}, arguments: { a: 1 } }] },
    },
  ],
  'anthropic/claude-opus-5': [
    { type: 'content_block_start', index: 0, content_block: { type: 'tool_use', id: null, name: ['look'] } },
    { type: 'message_delta', delta: { stop_reason: 'tool_use' }, usage: { output_tokens: 'many' } },
    { type: 'message_stop' },
  ],
}

test.each(Object.entries(oddCalls))(
  '%s: a call with fields that are not text does not wedge the session',
  async (model, events) => {
    const { agent, script } = await withProviders(model)
    script.push(
      (response) => response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.map(sse).join('')),
      { text: 'Fine.' },
      { text: 'Still fine.' },
    )
    expect(await agent.followup('Go.')).toMatchObject({ reason: 'done', text: 'Fine.' })
    // An older release logged such a reply as it came.
    const calls = [{ id: 9, name: 7, args: { a: 1 } }]
    agent.session.append('assistant/message', { model, text: '', reasoning: '', calls, finish: 'calls' })
    expect(await agent.followup('Again.')).toMatchObject({ reason: 'done', text: 'Still fine.' })
  },
)
