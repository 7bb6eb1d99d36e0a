// A bare MCP server, free to misbehave. Run it for stdio, or import `answer` to put it behind HTTP.
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'

const mode = process.env.MODE
const text = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] })
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))
const state = { pid: process.pid, env: process.env, cancelled: 0, hanging: 0, running: 0, peak: 0 }

async function work() {
  state.peak = Math.max(state.peak, ++state.running)
  await sleep(100)
  state.running--
  return text([state.peak])
}

const tools = {
  give: ({ result }) => result,
  state: () => text(state),
  big: ({ size }) => text(['é'.repeat(size)]),
  separators: () => text(['a\u2028b\u2029c']),
  hang: () => new Promise(() => state.hanging++),
  work,
  look: work,
  crash() {
    console.error('out of cheese')
    process.exit(3)
  },
  grow({ name }) {
    tools[name] = () => text([name])
    delete tools.grow
    send({ method: 'notifications/tools/list_changed' })
    return text([])
  },
}

/** Takes the client's answer to the fixture's own request. */
let onAnswer
if (mode === 'forms') {
  tools.misfit = () => ({ content: [], structuredContent: { id: 'marmot\n7' } })
  tools.elicit = (params) =>
    new Promise((resolve) => {
      onAnswer = (answer) => resolve(text(answer))
      send({ id: 'form', method: 'elicitation/create', params })
    })
}
const outputSchemas = { misfit: { type: 'object', properties: { id: { type: 'number' } } } }

function list({ cursor }) {
  const all = Object.keys(tools).map((name) => ({
    name,
    outputSchema: outputSchemas[name],
    annotations: { readOnlyHint: name === 'look' },
  }))
  if (mode === 'repeat') return { tools: all.slice(0, 1), nextCursor: '2' }
  return cursor === '' ? { tools: all.slice(2) } : { tools: all.slice(0, 2), nextCursor: '' }
}

export async function answer({ id, method, params = {}, ...reply }) {
  if (method === undefined) return onAnswer(reply.result ?? reply.error)
  if (method === 'notifications/cancelled') state.cancelled++
  if (id === undefined) return undefined
  const serverInfo = { name: 'fixture', version: '1' }
  const result =
    method === 'initialize'
      ? { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo }
      : await (method === 'tools/list' ? list(params) : tools[params.name](params.arguments))
  return { jsonrpc: '2.0', id, result }
}

if (process.argv[2] === 'stdio') {
  console.log('a banner that is not JSON')
  if (mode === 'stubborn') process.on('SIGTERM', () => {}) && setInterval(() => {}, 1000)
  if (mode === 'late') {
    const { existsSync } = await import('node:fs')
    while (!existsSync('go')) await sleep(20)
  }
  for await (const line of createInterface({ input: process.stdin }))
    answer(JSON.parse(line)).then((reply) => reply && send(reply))
}
