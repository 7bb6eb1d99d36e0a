import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

/** A scripted model on loopback. It sends the program, if there is one, then awaits `beforeAnswer` and says "Done." */
export async function scriptedModel({ code, beforeAnswer } = {}) {
  const server = createServer(async (request, response) => {
    if (!request.url.endsWith('/chat/completions')) return response.writeHead(404).end()
    const { messages } = await json(request)
    model.requestedMs = performance.now()
    const call = { index: 0, id: 'call', function: { name: 'run_code', arguments: JSON.stringify({ code }) } }
    const last = messages.at(-1)
    const calling = code && last.role !== 'tool'
    if (!calling) await beforeAnswer?.(last.content)
    const choice = calling
      ? { delta: { tool_calls: [call] }, finish_reason: 'tool_calls' }
      : { delta: { content: 'Done.' }, finish_reason: 'stop' }
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    return response.end(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\ndata: [DONE]\n\n`)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const model = { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() }
  return model
}
