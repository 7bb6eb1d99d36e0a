// Where vendors differ from the protocol that they speak. Every server here is scripted.
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { MarkupFilter, parseDsml, splitUnopenedThought } from '../../providers/llm/chat-markup.ts'
import type { Endpoint } from '../../providers/llm/endpoint.ts'
import { classify } from '../../providers/llm/failures.ts'
import { serve } from '../support/chat-server.ts'
import { withProviders } from '../support/providers.ts'
import { sse } from '../support/strict-servers.ts'

const fail = (status: number, error: object) => (response) => response.writeHead(status).end(JSON.stringify({ error }))
const dsml = (bar = '｜', gap = '') =>
  '<#tool_calls>\n<#invoke name="look">\n<#parameter name="at" string="true">a < b</#parameter>\n</#invoke>\n</#tool_calls>'.replaceAll(
    '#',
    `${bar}DSML${bar}${gap}`,
  )

describe('markup in the text of a reply', () => {
  const quoted = `See:\n\`\`\`\n${dsml()}\n\`\`\`\nand \`<｜DSML｜invoke>\`, <think> or 1 <`
  test.each([
    ['\n<think>Hm <b>.</think>\n\nYes.', { reasoning: 'Hm <b>.', text: 'Yes.' }, undefined],
    ['[THINK]Hm.[/THINK][1] Yes.', { reasoning: 'Hm.', text: '[1] Yes.' }, undefined],
    ['<thinking>Hm.</thinking>Yes.', { reasoning: 'Hm.', text: 'Yes.' }, undefined],
    ['<think>Never closed', { reasoning: 'Never closed', text: '' }, undefined],
    [quoted, { reasoning: '', text: quoted }, undefined],
    [`Looking.\n${dsml()}`, { reasoning: '', text: 'Looking.\n' }, '{"at":"a < b"}'],
    [dsml('｜｜', ' '), { reasoning: '', text: '' }, '{"at":"a < b"}'],
  ])('%j is sorted alike in chunks of any size', (whole, expected, args) => {
    for (const size of [1, 2, 3, 7, 1000]) {
      const said = { reasoning: '', text: '' }
      const filter = new MarkupFilter((kind, text) => (said[kind] += text), true)
      for (let at = 0; at < whole.length; at += size) filter.add(whole.slice(at, at + size))
      expect([parseDsml(filter.end() ?? '')?.[0]?.args, said]).toEqual([args, expected])
    }
  })

  test('DSML runs as a call, half of it is an error, and reasoning is never the answer', async () => {
    const { agent, script, looked } = await withProviders('compat/local')
    script.push({ text: dsml() }, { text: '<think>Hm.</think>Seen.' }, { text: dsml().slice(0, -40) })
    expect(await agent.followup('Go.')).toMatchObject({ reason: 'done', text: 'Seen.' })
    expect(await agent.followup('Again.')).toMatchObject({ reason: 'error', message: expect.stringContaining('DSML') })
    expect(looked).toEqual(['a < b'])
    const choices = [{ delta: { content: 'Hm.\n</think>\n\nYes.' }, finish_reason: 'stop' }]
    script.push((response) => response.end(sse({ choices })))
    expect((await agent.followup('Again.')).text).toBe('Yes.')
  })
})

test.each([
  '<tool_call>\n{"name": "look", "arguments": {"at": "a"}}\n</tool_call>',
  '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>look<｜tool▁sep｜>{"at": "a"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
])('%j runs as a call, unless it is quoted or cut off', async (markup) => {
  const { agent, script, looked } = await withProviders('compat/local')
  const quoted = `Like this:\n\`\`\`\n${markup}\n\`\`\``
  script.push({ text: `Looking.\n${markup}` }, { text: quoted }, { text: markup.slice(0, -20) })
  expect(await agent.followup('Go.')).toMatchObject({ reason: 'done', text: quoted })
  expect(await agent.followup('Again.')).toMatchObject({ reason: 'error', message: expect.stringContaining('parser') })
  expect(looked).toEqual(['a'])
})

test.each([
  '[TOOL_CALLS]look[ARGS]{"at": "a"}',
  'Looking.<|tool_calls_section_begin|><|tool_call_begin|>functions.look:0',
  'Looking.<tool_call>{"name": "look"',
])('%j is not taken for an answer', async (text) => {
  const { agent, script } = await withProviders('compat/local')
  script.push({ text })
  expect(await agent.followup('Go.')).toMatchObject({ reason: 'error', message: expect.stringContaining('parser') })
})

test('a closing tag ends reasoning that was never opened, unless a sentence speaks of it', () => {
  expect(splitUnopenedThought('Hm.</think>Yes.')).toEqual({ reasoning: 'Hm.', text: 'Yes.' })
  for (const text of ['It ends with </think> here.', 'Use `</think>`.'])
    expect(splitUnopenedThought(text).text).toBe(text)
})

test.each([
  [400, 'The model is loaded with context length of only 4096 tokens', { code: 'model-overflow' }],
  [400, 'Input prompt (9000 tokens) is too long and exceeds limit of 8192', { code: 'model-overflow' }],
  [401, 'This model supports only 256K context.', { code: 'model-overflow' }],
  [401, 'The key has expired.', { code: 'model-auth' }],
  [429, 'Your team has reached its monthly spending limit.', { code: 'model-quota' }],
  [429, 'Please wait 28 seconds before retrying.', { retryAfterMs: 28_000 }],
  [403, 'This model requires moderation, and your input was flagged.', { objection: 'text' }],
  [404, 'No endpoints found that support image input', { objection: 'image' }],
])('%i "%s" is understood', (status, message, expected) => {
  const endpoint = { address: 'https://a.test', mask: (text: string) => text } as Endpoint
  expect(classify(endpoint, { status, body: { error: { message } } })).toMatchObject(expected)
})

test('roles alternate for a model that is known to need it, or whose server says so', async () => {
  const { agent, script, requests, send, sent } = await withProviders('compat/devstral')
  script.push({ args: ['{}'] }, fail(400, { message: 'No.' }))
  agent.inject({ source: 'notice', text: 'A notice.' })
  await agent.followup('One.')
  expect(await agent.followup('Two.')).toMatchObject({ reason: 'done' })
  const [, second, third] = requests.map(({ body }) => body.messages)
  expect(third.slice(0, second.length)).toEqual(second)
  script.push(fail(500, { message: 'Conversation roles must alternate user/assistant' }))
  await send({ model: 'compat/local', messages: ['a', 'b'].map((text) => ({ role: 'user', text })) })
  expect(sent().messages.slice(1)).toEqual([{ role: 'user', content: 'a\n\nb' }])
})

test('errors get their kind, their reason and their wait', async () => {
  const { script, send } = await withProviders('openrouter/a/b')
  const failure = (answer) => {
    script.push(answer)
    return send().catch((error) => error)
  }
  for (const message of [
    'tokens to keep from the initial prompt is greater than the context length',
    "The input (9 tokens) is longer than the model's context length (8 tokens).",
    "However, the model's context length is only 8 tokens",
    'invalid params, context window exceeds limit',
    'Prompt exceeds max length',
    'input (9 tokens) is larger than the max context size (8 tokens)',
    '`inputs` must have less than 4096 tokens. Given: 5000',
    'Your request exceeded model token limit: 8',
    'Range of input length should be [1, 8]',
    'prompt token count of 9 exceeds the limit of 8',
    'Context size has been exceeded.',
    "Input length (9) exceeds model's maximum context length (8).",
    'Input length 9 exceeds the maximum allowed input length of 8 tokens.',
    'Prompt has 9 tokens, but the configured context size is 8 tokens',
    'prompt too long; exceeded max context length by 1 tokens',
    'total message size 9 exceeds limit 8',
  ])
    expect((await failure(fail(400, { message }))).code, message).toBe('model-overflow')
  const details = { error_code: 'enforced_spend_limit_reached' }
  expect((await failure(fail(429, { type: 'rate_limit_error', details }))).code).toBe('model-quota')
  const metadata = { raw: '{"error":{"message":"The real reason."}}' }
  const passedOn = await failure(fail(400, { message: 'Provider returned error', metadata }))
  expect(passedOn.message).toMatch(/returned error: The real reason\.$/)
  for (const [words, retryAfterMs] of Object.entries({
    '28s': 28_000,
    '1m2.5s': 62_500,
    '20ms': 20,
    '6 seconds': 6000,
  })) {
    const error = {
      type: 'invalid_request_error',
      message: `Rate limit reached. Please try again in ${words}. Visit us.`,
    }
    expect(await failure((response) => response.end(sse({ error })))).toMatchObject({
      code: 'model-transient',
      retryAfterMs,
    })
  }
})

test('requests ask for caching and room, and keep the phase of a stale message', async () => {
  const { agent, id, llm, send, sent } = await withProviders('openai/gpt-5')
  await agent.followup('Go.')
  expect(sent().prompt_cache_key).toBe(id)
  const opaque = [{ type: 'message', id: 'm', phase: 'commentary', content: [{ type: 'output_text', text: 'Hm.' }] }]
  await send({ messages: [{ role: 'assistant', text: 'Hm.', reasoning: '', calls: [], opaque, stale: true }] })
  expect(sent().input).toEqual([{ role: 'assistant', content: 'Hm.', phase: 'commentary' }])
  await send({ model: 'openrouter/anthropic/claude-haiku-4.5' })
  expect([sent().cache_control, sent().messages[0].content[0].cache_control]).toEqual(
    Array(2).fill({ type: 'ephemeral' }),
  )
  await send({ model: 'openrouter/openai/gpt-5' })
  expect(JSON.stringify(sent())).not.toContain('cache_control')
  await send({ model: 'deepseek/deepseek-flash', effort: 'none' })
  expect(sent().max_tokens).toBe(64_000)
  const windows = { 'opus-5': 1e6, 'sonnet-4-6': 1e6, 'opus-4-20250514': 2e5, 'haiku-4-5': 2e5 }
  for (const [name, size] of Object.entries(windows))
    expect((await llm.facts(`anthropic/claude-${name}`, new AbortController().signal)).contextTokens).toBe(size)
})

test('a schema with anyOf at its top is offered with the properties of every branch', async () => {
  const { send, sent } = await withProviders('openai/gpt-5')
  const anyOf = [{ properties: { a: { type: 'string' } } }, { $ref: '#/$defs/other' }]
  const parameters = { anyOf, $defs: { other: { properties: { b: { type: 'number' } } } } }
  for (const model of ['anthropic/claude-opus-5', 'deepseek/deepseek-flash', 'openai/gpt-5'])
    await send({ model, tools: [{ name: 'pick', description: 'Picks.', parameters }] })
  expect(sent().tools[0].parameters.properties).toEqual({ a: { type: 'string' }, b: { type: 'number' } })
})

test('discovery and requests go through the proxy, and a refusal by it names it', async () => {
  const seen: string[] = []
  const proxy = await serve((request, response) => {
    seen.push(`${request.url}`)
    response.writeHead(407).end()
  })
  vi.stubEnv('HTTP_PROXY', proxy)
  vi.stubEnv('NO_PROXY', '')
  onTestFinished(() => void vi.unstubAllEnvs())
  const { agent, url, requests } = await withProviders('compat/local')
  expect((await agent.followup('Go.')).message).toContain(`through the proxy at ${new URL(proxy).host}`)
  expect([seen[0], seen.at(-1), requests]).toEqual([`${url}/models`, `${url}/chat/completions`, []])
})
