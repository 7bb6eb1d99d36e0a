// The ways in which Chat Completions servers differ, as model-written streams.
import { expect, test } from 'vitest'
import type { Message } from '../../seams/llm.ts'
import { withProviders } from '../support/providers.ts'
import { sse } from '../support/strict-servers.ts'

const delta = (delta: object, finish_reason?: string) => ({ choices: [{ delta, finish_reason }] })
const call = (id: string, name: string, args: string, more = {}) =>
  delta({ tool_calls: [{ id, function: { name, arguments: args }, ...more }] })
const stop = delta({}, 'stop')
const one = { finish: 'calls', calls: [{ id: 'a', name: 'look', args: '{"at":1}' }] }
const two = { calls: [{ args: '{}' }, { args: '{"at":1}' }] }

async function streaming(model: string) {
  const all = await withProviders(model)
  // The connection stays open after the end mark.
  const play = (events: readonly object[]) => {
    all.script.push((response) => response.write(`: busy\n\n${events.map(sse).join('')}data: [DONE]\n\n`))
    return all.send()
  }
  const sendBack = async (events: object[], change = {}) => {
    const reply = await play(events)
    const results = reply.calls.map(({ id }): Message => ({ role: 'tool', callId: id, text: '', isError: false }))
    await all.send({ messages: [{ role: 'assistant', ...reply, ...change }, ...results] })
    return all.sent().messages[1]
  }
  return { play, sendBack }
}

test('calls, text and usage are read however they are cut up', async () => {
  const { play } = await streaming('compat/m')
  const usage = (more: object) => ({ choices: [], usage: { prompt_tokens: 10, completion_tokens: 2, ...more } })
  const cases = [
    [[call('a', 'look', '{"at"', { index: 1 }), call('', '', ':1}', { index: 1 }), stop], one],
    [[call('a', 'look', '{"at"'), call('a', 'look', ':1}')], one],
    [[call('a', 'look', '{}'), call('b', 'look', '{"at":1}'), stop], two],
    [[call('', 'look', '{}', { index: 0 }), call('', 'look', '{"at":1}', { index: 0 }), stop], two],
    [
      [
        call('a', 'look', '{', { index: 0 }),
        call('b', 'look', '{"at":1}', { index: 1 }),
        call('', '', '}', { index: 0 }),
        stop,
      ],
      two,
    ],
    [
      [{ choices: [] }, delta({ content: [{ thinking: [{ text: 'Hm' }] }, { text: 'Yes' }] }), stop, stop],
      { text: 'Yes', reasoning: 'Hm' },
    ],
    [[delta({ reasoning: 'Hm', reasoning_content: 'Hm' }), stop], { reasoning: 'Hm' }],
    [
      [stop, usage({}), usage({ total_tokens: 19, prompt_cache_hit_tokens: 8 })],
      { usage: { inputTokens: 10, outputTokens: 9, cacheReadTokens: 8 } },
    ],
    [[call('a', 'look', '{}'), delta({}, 'content_filter')], { finish: 'refusal', calls: [] }],
    [[call('a', 'look', '{"at"')], { code: 'model-transient' }],
    [[delta({ content: 'Half' })], { code: 'model-transient' }],
    [[delta({ content: 'Half' }, 'insufficient_system_resource')], { code: 'model-transient' }],
    [[{ error: { code: 402, message: 'No.' } }], { code: 'model-quota' }],
  ] as const
  for (const [events, expected] of cases)
    expect(await play(events).catch((error) => error), JSON.stringify(events)).toMatchObject(expected)
})

test("Gemini's signature goes back on its call, and a call without one gets the placeholder", async () => {
  const { sendBack } = await streaming('gemini/m')
  const extra_content = { google: { thought_signature: 'sealed' } }
  const events = [call('a', 'look', '{}', { extra_content }), call('b', 'look', '{}'), stop]
  const extras = async (change: object) =>
    (await sendBack(events, change)).tool_calls.map((sent: { extra_content?: object }) => sent.extra_content)
  expect(await extras({ stale: true })).toEqual([extra_content, undefined])
  expect(await extras({ opaque: undefined })).toEqual([
    { google: { thought_signature: 'skip_thought_signature_validator' } },
    undefined,
  ])
})

test("OpenRouter's fragments go back merged and in order, unless they are stale", async () => {
  const { sendBack } = await streaming('openrouter/m')
  const base = { type: 'reasoning.text', format: 'anthropic-claude-v1', index: 0 }
  const encrypted = { ...base, type: 'reasoning.encrypted', data: 'x' }
  const details = [{ ...base, text: 'One, ' }, { ...base, text: 'two' }, { ...base, signature: 'sealed' }, encrypted]
  const events = [...details.map((detail) => delta({ reasoning_details: [detail] })), delta({ content: 'Yes' }, 'stop')]
  expect((await sendBack(events)).reasoning_details).toEqual([
    { ...base, text: 'One, two', signature: 'sealed' },
    encrypted,
  ])
  expect(await sendBack(events, { stale: true })).toEqual({ role: 'assistant', content: 'Yes' })
})
