import { once } from 'node:events'
import { chmodSync } from 'node:fs'
import { createServer, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { describe, expect, test, vi } from 'vitest'
import type { Message } from '../../../seams/llm.ts'
import { place } from '../../support/place.ts'
import { providers, withProviders } from '../../support/providers.ts'
import { sse, strictServer } from '../../support/strict-servers.ts'

const fail =
  (status: number, body: unknown, headers = {}) =>
  (response: ServerResponse) =>
    response.writeHead(status, headers).end(JSON.stringify(body))
const error = (message: string, more = {}) => ({ error: { message, ...more } })
const never = new AbortController().signal

describe.each(['deepseek/deepseek-flash', 'openai/gpt-5', 'anthropic/claude-opus-5', 'bedrock/claude-opus-5'])(
  '%s',
  (model) => {
    test('a session survives parallel, cut-off, half-received and empty answers, and sends its state back', async () => {
      const { agent, script, looked, logged, sent, requests } = await withProviders(model)
      script.push(
        { args: ['{"at":"a"}', ''] },
        { args: ['{"at":"cu'], cut: true },
        { args: ['{"at":"\\ud83d"}'] },
        { text: 'Seen é😀.' },
      )
      expect(await agent.followup(`Look ${'😀'[0]}`)).toMatchObject({ reason: 'done', text: 'Seen é😀.' })
      expect(JSON.stringify(requests[1]?.body)).toContain('"sealed-1"')
      expect(logged('assistant/message')[0]?.usage).toMatchObject({
        inputTokens: 100,
        outputTokens: 20,
        cacheReadTokens: 60,
      })
      script.push({ args: ['{"at":"never"}'], drop: 1 }, {})
      expect(await agent.followup('Again')).toMatchObject({ reason: 'error', code: 'model-transient' })
      expect(await agent.followup('Again')).toMatchObject({
        reason: 'error',
        message: expect.stringContaining('empty'),
      })
      expect(await agent.followup('Again')).toMatchObject({ reason: 'done' })
      expect(looked).toEqual(['a', '', '\ud83d'])
      expect(JSON.stringify(sent())).toContain('"sealed-4"')
    })

    test("images, another vendor's ids and stale state make a valid request", async () => {
      const { send, sent, script } = await withProviders(model)
      script.push({ args: ['{}'] })
      const reply = await send()
      const images = (base64: string) => [{ mediaType: 'image/png', base64 }]
      const calls = ['functions.look:0', 'functions.look|0'].map((id) => ({ id, name: 'look', args: '{}' }))
      const messages: Message[] = [
        { role: 'user', text: '', images: images('VVNFUg==') },
        { role: 'assistant', ...reply, reasoning: '', stale: true },
        { role: 'tool', callId: 'call_1_0', text: '', isError: true },
        { role: 'assistant', text: '', reasoning: '', calls },
        ...calls.map(({ id }) => ({
          role: 'tool' as const,
          callId: id,
          text: 'ok',
          isError: false,
          images: images('VE9PTA=='),
        })),
      ]
      expect(await send({ messages })).toMatchObject({ text: 'Done.', finish: 'stop' })
      expect(JSON.stringify(sent()).match(/VVNFUg==|VE9PTA==|sealed|redacted/g)).toEqual([
        'VVNFUg==',
        'VE9PTA==',
        'VE9PTA==',
      ])
    })

    test('each failure has its kind, names the address, and is tried once', async () => {
      const { send, script, requests, url } = await withProviders(model)
      const key = `key-of-${model.split('/')[0]}`
      const inStream = (type: string) => (response: ServerResponse) =>
        response.end(sse({ type: 'error', error: { type, message: 'No.' } }))
      const cases = [
        [fail(401, error(`Bad key ${key}`)), 'auth'],
        [fail(400, [error('API key not valid.')]), 'auth'],
        [fail(402, error('Insufficient Balance')), 'quota'],
        [fail(429, error('No.', { type: 'insufficient_quota' })), 'quota'],
        [fail(400, error('Your credit balance is too low')), 'quota'],
        [fail(429, error('Slow.'), { 'retry-after': '90' }), 'transient', 90_000],
        [fail(529, 'busy', { 'retry-after-ms': '250' }), 'transient', 250],
        [fail(503, '', { 'retry-after': new Date(0).toUTCString() }), 'transient', 0],
        [fail(429, [error('You exceeded your current quota', { details: [{ retryDelay: '7s' }] })]), 'transient', 7000],
        [fail(400, error("This model's maximum context length is 8 tokens")), 'overflow'],
        [fail(400, { message: 'Input is too long for requested model.' }), 'overflow'],
        [fail(500, error('No.', { type: 'exceed_context_size_error' })), 'overflow'],
        [fail(422, error(`Cannot use ${key}`)), 'refused'],
        [fail(307, '', { location: `${url}/v1/messages` }), 'refused'],
        [(response: ServerResponse) => response.end('<html>Sign in</html>'), 'refused'],
        [(response: ServerResponse) => response.write(': hello\n\n', () => response.destroy()), 'transient'],
        [inStream('overloaded_error'), 'transient'],
        [inStream('insufficient_quota'), 'quota'],
      ] as const
      for (const [answer, kind, retryAfterMs] of cases) {
        script.push(answer)
        const thrown = await send().catch((thrown) => thrown)
        expect(thrown, thrown.message).toMatchObject({
          code: `model-${kind}`,
          retryAfterMs,
          message: expect.stringContaining(url),
        })
        expect(thrown.message).not.toContain(key)
      }
      expect(requests).toHaveLength(cases.length)
      const stop = new AbortController()
      script.push((response) => response.write(': hello\n\n', () => stop.abort('my reason')))
      await expect(send({}, stop.signal)).rejects.toBe('my reason')
    })

    test('a stream that stalls fails', async () => {
      const { send, script } = await withProviders(model, { idleSeconds: 0.1 })
      script.push((response) => response.write(': hello\n\n'))
      await expect(send()).rejects.toMatchObject({
        code: 'model-transient',
        message: expect.stringContaining('sent nothing'),
      })
    })
  },
)

test('a server that has stopped is named as unreachable', async () => {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const { send } = await withProviders('compat/m', { baseUrl })
  await once(server.close(), 'close')
  await expect(send()).rejects.toMatchObject({
    code: 'model-transient',
    message: expect.stringContaining('connection was refused'),
  })
})

test('keep-alives hold a stream open past the idle time', async () => {
  const { send, script } = await withProviders('compat/m', { idleSeconds: 1 })
  script.push((response) => {
    let left = 24
    const timer = setInterval(() => {
      if (left-- > 0) return void response.write(': keep-alive\n\n')
      clearInterval(timer)
      response.end(sse({ choices: [{ delta: { content: 'Late.' }, finish_reason: 'stop' }] }))
    }, 50)
  })
  expect(await send()).toMatchObject({ text: 'Late.' })
})

test("no provider gets another's key or headers", async () => {
  for (const name of ['OPENAI_ORG_ID', 'OPENAI_PROJECT_ID', 'OPENAI_ADMIN_KEY']) vi.stubEnv(name, 'key-of-openai')
  vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'X-Team: key-of-openai\nAuthorization: Bearer key-of-openai')
  vi.stubEnv('ANTHROPIC_CUSTOM_HEADERS', 'X-Team: key-of-anthropic')
  vi.stubEnv('ANTHROPIC_AUTH_TOKEN', 'key-of-anthropic')
  const { send, requests } = await withProviders('compat/m', { headers: { 'X-Mine': 'yes' }, idleSeconds: 900 })
  for (const provider of providers) {
    await send({ model: `${provider}/m` })
    const { headers } = requests.at(-1) ?? {}
    const keyless = ['ollama', 'compat'].includes(provider)
    expect([...new Set(JSON.stringify(headers).match(/(?<=key-of-)\w+/g))]).toEqual(keyless ? [] : [provider])
    expect([headers?.['x-mine'], !headers?.authorization]).toEqual(['yes', keyless])
  }
  expect(requests.map(({ path }) => path)).toContain('/openai/v1/responses')
})

test('cache breakpoints stand on the system prompt and the last two user turns', async () => {
  const { agent, script, sent } = await withProviders('anthropic/claude-opus-5')
  script.push({ args: ['{}'] }, { args: ['{}'] })
  await agent.followup('Go')
  const marked = [sent().system, ...sent().messages.map(({ content }: { content: object[] }) => content)]
  expect(marked.map((blocks) => 'cache_control' in blocks.at(-1))).toEqual([true, false, false, true, false, true])
})

test('servers say how much their models hold, and a small context gets one warning', async () => {
  const { llm, send, warnings } = await withProviders(
    'compat/m',
    {},
    {
      '/models': {
        data: [
          { id: 'vllm', max_model_len: 32_000 },
          { id: 'a/b', context_length: 9000, architecture: { input_modalities: ['image'] } },
        ],
      },
      '/props': { default_generation_settings: { n_ctx: 2048 } },
      '/api/ps': { models: [{ name: 'qwen:latest', context_length: 4096 }] },
      '/api/show': { capabilities: ['vision'], model_info: { 'qwen.context_length': 262_144 } },
    },
  )
  const models = ['compat/vllm', 'compat/llama', 'openrouter/a/b:nitro', 'ollama/qwen']
  const facts = await Promise.all(models.map((model) => llm.facts(model, never)))
  expect(facts.map(({ contextTokens, vision }) => [contextTokens, vision])).toEqual([
    [32_000, false],
    [2048, false],
    [9000, true],
    [4096, true],
  ])
  for (const model of [...models, ...models]) await send({ model })
  expect(warnings).toEqual([
    expect.stringMatching(/2048.*--ctx-size/),
    expect.stringMatching(/4096.*OLLAMA_CONTEXT_LENGTH/),
  ])
})

test('dsh models lists an endpoint, with a key from a credentials file that only its owner can read', async () => {
  const { url } = await strictServer([], { '/v1/models': { data: [{ id: 'b', max_input_tokens: 8000 }, { id: 'a' }] } })
  const here = place()
  const file = here.write('../home/credentials.env', '\ufeffANTHROPIC_API_KEY=made-up-key\r\n')
  const args = ['models', 'anthropic', '--base-url', url]
  chmodSync(file, 0o644)
  expect(await here.dsh(args)).toMatchObject({ code: 2, stderr: expect.stringContaining('chmod 600') })
  chmodSync(file, 0o600)
  expect(await here.json(args)).toEqual([
    { model: 'anthropic/a', name: 'a' },
    { model: 'anthropic/b', name: 'b', contextTokens: 8000 },
  ])
})
