// Code mode as one tool in an agent loop of your own, against any Chat Completions server.
//   MODEL_URL=http://127.0.0.1:8080/v1 MODEL=NAME MODEL_KEY=... node agent-loop.mjs "How many files are here?"
import { boot, z } from 'dsh-code'

const { MODEL_URL, MODEL, MODEL_KEY = '' } = process.env
const dsh = await boot({ mode: 'read-only' })
const session = await dsh.open()
const { description, inputSchema, execute } = await session.asTool()
const tools = [
  { type: 'function', function: { name: 'run_code', description, parameters: z.toJSONSchema(inputSchema) } },
]
const messages = [{ role: 'user', content: process.argv[2] }]

try {
  for (;;) {
    const response = await fetch(`${MODEL_URL}/chat/completions`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', authorization: `Bearer ${MODEL_KEY}` },
      body: JSON.stringify({ model: MODEL, messages, tools }),
    })
    if (!response.ok) throw new Error(`The model server answered ${response.status}: ${await response.text()}`)
    const { message } = (await response.json()).choices[0]
    messages.push(message)
    if (!message.tool_calls?.length) break
    for (const call of message.tool_calls)
      messages.push({
        role: 'tool',
        tool_call_id: call.id,
        content: await execute(JSON.parse(call.function.arguments)),
      })
  }
  console.log(messages.at(-1).content)
} finally {
  await dsh.dispose()
}
