// Serves recordings of real providers over loopback to the built adapters, and checks what they make of them.
// Usage: node scripts/check-streams.mjs FOLDER
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { parse } from 'yaml'
import { boot, definePlugin } from '../dist/index.js'

const folder = process.argv[2]
if (!folder) {
  console.error('Usage: node scripts/check-streams.mjs FOLDER')
  process.exit(2)
}

const same = assert.deepEqual
const calls = (reply) => reply.calls.map(({ name, args }) => [name, JSON.parse(args)])
const tokens = ({ usage }) => [usage.inputTokens, usage.outputTokens]
const sanFrancisco = [['weather', { location: 'San Francisco' }]]
const florence = [['weather', { location: 'Florence, Italy' }]]

// For each file: its provider, and a check of the replies, the last request and the recorded events.
const recordings = {
  'deepseek-tool-call.chunks.txt': [
    'deepseek',
    ([reply], sent) => {
      same(
        [reply.reasoning.length, calls(reply), tokens(reply), reply.usage.cacheReadTokens],
        [191, sanFrancisco, [339, 83], 320],
      )
      same(sent.messages[2].reasoning_content, reply.reasoning)
    },
  ],
  'deepseek-reasoning.chunks.txt': [
    'deepseek',
    ([reply]) =>
      same([reply.reasoning.length, reply.text !== '', reply.finish, tokens(reply)], [606, true, 'stop', [18, 219]]),
  ],
  'azure-model-router.1.chunks.txt': [
    'compat',
    ([reply]) => same([reply.text, tokens(reply)], ['Capital of Denmark.', [15, 78]]),
  ],
  'alibaba-tool-call.chunks.txt': [
    'compat',
    ([reply]) =>
      same(
        [reply.calls.map(({ id }) => id), calls(reply), tokens(reply)],
        [['call_eee11723464a4b9eb8cee71d'], sanFrancisco, [295, 22]],
      ),
  ],
  'groq-tool-call.chunks.txt': [
    'compat',
    ([reply]) => same([calls(reply), tokens(reply)], [[['weather', {}]], [210, 15]]),
  ],
  'mistral-tool-call.chunks.txt': [
    'compat',
    ([reply]) => same([calls(reply), tokens(reply)], [sanFrancisco, [124, 22]]),
  ],
  'mistral-reasoning.chunks.txt': [
    'compat',
    ([reply]) => same([reply.text, reply.reasoning !== ''], ['2 + 2 = 4', true]),
  ],
  'xai-tool-call.chunks.txt': [
    'compat',
    ([reply]) => same([reply.reasoning !== '', calls(reply), reply.usage.outputTokens], [true, sanFrancisco, 26 + 196]),
  ],
  'anthropic-clear-thinking.1.chunks.txt': [
    'anthropic',
    ([reply], sent, events) => {
      same([reply.text, tokens(reply)], ['925 ÷ 5 = 185', [69, 53]])
      const { signature } = events.find(({ delta }) => delta?.signature).delta
      same(sent.messages[1].content[0], { type: 'thinking', thinking: reply.reasoning, signature })
    },
  ],
  'anthropic-tool-no-args.chunks.txt': [
    'anthropic',
    ([reply]) => same([reply.text !== '', calls(reply)], [true, [['updateIssueList', {}]]]),
  ],
  'openai-error.1.chunks.txt': ['openai', ([error]) => same(error.code, 'model-quota')],
  'openai-reasoning-encrypted-content.1.chunks.txt': [
    'openai',
    (replies, sent, events) => {
      same(
        replies.flatMap(calls).map(([name]) => name),
        Array(3).fill('calculator'),
      )
      assert.match(replies[3].text, /570/)
      const items = events.filter(({ type }) => type === 'response.output_item.done').map(({ item }) => item)
      same(
        sent.input.filter(({ id }) => id),
        items,
      )
    },
  ],
  'openai-chat-multi-tool.yaml': [
    'compat',
    ([first, second]) => same([calls(first).map(([name]) => name), second.text !== ''], [['add', 'multiply'], true]),
  ],
  'openrouter-anthropic-thinking.yaml': [
    'openrouter',
    ([first, second], sent, events) => {
      same([calls(first), second.text !== ''], [florence, true])
      const { signature } = events
        .flatMap(({ choices }) => choices[0]?.delta.reasoning_details ?? [])
        .find((part) => part.signature)
      same(sent.messages[2].reasoning_details, [
        { type: 'reasoning.text', text: first.reasoning, format: 'anthropic-claude-v1', index: 0, signature },
      ])
    },
  ],
  'llama-cpp-thinking.yaml': [
    'compat',
    ([first, second]) => same([first.reasoning !== '', calls(first), second.text !== ''], [true, florence, true]),
  ],
}

/** The body of each response in a file. */
function bodiesOf(file) {
  const text = readFileSync(join(folder, file), 'utf8')
  if (file.endsWith('.yaml')) return parse(text).interactions.map(({ response }) => response.body)
  const lines = text.split('\n').filter(Boolean)
  if (!JSON.parse(lines[0]).type) return [[...lines, '[DONE]'].map((line) => `data: ${line}\n\n`).join('')]
  const framed = lines.map((line) => `event: ${JSON.parse(line).type}\ndata: ${line}\n\n`).join('')
  return framed.split(/(?=event: response\.created\n)/)
}

async function check(file) {
  assert(recordings[file], 'no values are listed for this recording')
  const [provider, verify] = recordings[file]
  const bodies = bodiesOf(file)
  const requests = []
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(404).end()
    const body = bodies[(requests.push(await json(request)) - 1) % bodies.length]
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(body)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  let llm
  const plugins = [
    definePlugin({
      name: 'reach',
      inject: ['llm'],
      apply(ctx) {
        llm = ctx.llm
      },
    }),
  ]
  const model = `${provider}/recorded`
  const dsh = await boot({ cwd: home, home, model, baseUrl: `http://127.0.0.1:${server.address().port}`, plugins })
  try {
    const request = { model, system: 'Help.', tools: [], vision: false, messages: [{ role: 'user', text: 'Go.' }] }
    const stream = { signal: AbortSignal.timeout(20_000), onChunk() {} }
    const replies = []
    // One request more than there are responses shows how the last reply goes back.
    while (replies.length <= bodies.length) {
      const reply = await llm
        .adapter(model)
        .stream('recorded', request, stream)
        .catch((error) => error)
      replies.push(reply)
      if (reply.code === 'model-quota') break
      assert.ifError(reply instanceof Error ? reply : null)
      const results = reply.calls.map(({ id }) => ({ role: 'tool', callId: id, text: 'ok', isError: false }))
      request.messages.push(
        { role: 'assistant', ...reply },
        ...(results[0] ? results : [{ role: 'user', text: 'More.' }]),
      )
    }
    const events = bodies
      .join('')
      .match(/(?<=^data: )\{.*/gm)
      .map((line) => JSON.parse(line))
    verify(replies.slice(0, bodies.length), requests.at(-1), events)
  } finally {
    server.close().closeAllConnections()
    await dsh.dispose()
  }
}

const home = mkdtempSync(join(tmpdir(), 'dsh-streams-'))
for (const name of Object.keys(process.env)) if (name !== 'PATH') delete process.env[name]
process.env.HOME = home
for (const name of ['DEEPSEEK', 'OPENAI', 'ANTHROPIC', 'OPENROUTER']) process.env[`${name}_API_KEY`] = 'made-up-key'
const found = readdirSync(folder).filter((file) => /\.(chunks\.txt|yaml)$/.test(file))
for (const file of new Set([...Object.keys(recordings), ...found])) {
  const fault = await check(file).catch((error) => error)
  console.log(fault ? `FAIL ${file}: ${fault.message}` : `ok   ${file}`)
  if (fault) process.exitCode = 1
}
rmSync(home, { recursive: true })
