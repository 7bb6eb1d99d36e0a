import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { type Line, replyOf } from './harness.ts'

/** Serves on loopback for one test. Gives the address. */
export async function serve(listener: RequestListener) {
  const server = createServer(listener)
  await new Promise<void>((ready) => server.listen(0, '127.0.0.1', ready))
  onTestFinished(() => void server.close().closeAllConnections())
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
}

type Answer = Line | { status: number }

/** A scripted model behind the Chat Completions protocol, for the built command. */
export async function chatServer(script: (Answer | (() => Answer | Promise<Answer>))[]) {
  const requests: { messages: Record<string, string>[]; tools: { function: { name: string } }[] }[] = []
  const answer: RequestListener = async (request, response) => {
    if (!request.url?.endsWith('/chat/completions')) return response.writeHead(404).end()
    const count = requests.push((await json(request)) as (typeof requests)[number])
    const entry = script[count - 1] ?? { status: 400 }
    const reply = typeof entry === 'function' ? await entry() : entry
    if (typeof reply === 'object' && 'status' in reply) {
      return response.writeHead(reply.status, { 'content-type': 'application/json' }).end('{"error":{"message":"No."}}')
    }
    const { text, reasoning, calls } = replyOf(reply)
    const send = (chunk: object) => response.write(`data: ${JSON.stringify(chunk)}\n\n`)
    const delta = (delta: object, finish_reason?: string) => send({ choices: [{ index: 0, delta, finish_reason }] })
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    delta({ role: 'assistant', reasoning_content: reasoning || `thought ${count}` })
    delta({ content: text })
    for (const [index, { name, args }] of calls.entries()) {
      delta({ tool_calls: [{ index, id: `call_${count}_${index}`, function: { name, arguments: args.slice(0, 9) } }] })
      delta({ tool_calls: [{ index, function: { arguments: args.slice(9) } }] })
    }
    delta({}, calls.length > 0 ? 'tool_calls' : 'stop')
    send({ choices: [], usage: { prompt_tokens: 1000, completion_tokens: 20 } })
    return response.end('data: [DONE]\n\n')
  }
  const url = await serve(answer)
  return { url, answer, requests, flags: ['--base-url', url], env: { DEEPSEEK_API_KEY: 'made-up-key-5d1c' } }
}
