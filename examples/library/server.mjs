// A small server with one dsh session for each user. The agent has the server's own tool, and no shell or files.
//   DEEPSEEK_API_KEY=... node server.mjs
//   curl -d 'What do two teas cost?' http://127.0.0.1:PORT/ada
// The path names the user. A real server would take that from its own sign-in.
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { boot, defineTool, z } from 'dsh-code'

const prices = defineTool({
  name: 'prices',
  description: 'The price of each product, in cents.',
  input: z.object({}),
  output: z.record(z.string(), z.number()),
  readOnly: true,
  run: () => ({ tea: 300, cake: 450 }),
})

const dsh = await boot({ baseUrl: process.env.MODEL_URL, builtinTools: false, tools: [prices] })
const sessions = new Map()

function sessionOf(user) {
  if (!sessions.has(user)) sessions.set(user, dsh.open())
  return sessions.get(user)
}

const server = createServer(async (request, response) => {
  // A user who goes away cancels their own turn, and nobody else's.
  const gone = new AbortController()
  response.on('close', () => gone.abort())
  try {
    const session = await sessionOf(request.url)
    const answer = await session.ask(await text(request), { signal: gone.signal })
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer))
  } catch (error) {
    response.writeHead(500, { 'content-type': 'text/plain' }).end(error.message)
  }
})

server.listen(Number(process.env.PORT ?? 0), '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
)
process.once('SIGTERM', () => dsh.dispose().then(() => server.close()))
