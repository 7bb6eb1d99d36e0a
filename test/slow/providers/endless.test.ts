import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { followFrames } from '../../../tools/builtin/lsp/message-limit.ts'
import { serverSchema } from '../../../tools/mcp/config.ts'
import { Connection } from '../../../tools/mcp/connection.ts'
import { open } from '../../support/harness.ts'
import { place } from '../../support/place.ts'
import { withProviders } from '../../support/providers.ts'
import { sse } from '../../support/strict-servers.ts'

const filler = 'x'.repeat(65_536)
const endless = (status, type, piece) => (response) => {
  const pour = () => {
    while (!response.destroyed && response.write(piece));
  }
  response.writeHead(status, { 'content-type': type }).on('drain', pour)
  pour()
}

test.each([
  ['failed (500)', 500, filler],
  ['32 MB in one event', 200, filler],
  ['passed 16 MB', 200, sse({ choices: [{ delta: { content: filler } }] })],
])('a model that never stops is cut off: %s', async (message, status, piece) => {
  const { agent, script } = await withProviders('deepseek/deepseek-flash')
  script.push(endless(status, 'text/event-stream', piece), { text: 'Fine.' })
  expect(await agent.followup('Go.')).toMatchObject({ reason: 'error', message: expect.stringContaining(message) })
  expect(await agent.followup('Again.')).toMatchObject({ text: 'Fine.' })
})

test.each(['stdio', 'application/json', 'text/event-stream'])('an endless MCP message is cut off: %s', async (type) => {
  const server = createServer((_, response) => endless(200, type, filler)(response))
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening))
  onTestFinished(() => void server.close())
  const config =
    type === 'stdio'
      ? { command: '/bin/cat', args: ['/dev/zero'], cwd: '/', env: {} }
      : { url: `http://127.0.0.1:${server.address().port}/` }
  const { harness } = await open(place())
  const reader = { environment: harness.environment, secrets: harness.service('secrets') }
  const connection = new Connection(serverSchema.parse(config), {
    reader,
    inherited: {},
    changed() {},
    closed() {},
    warn() {},
  })
  await expect(connection.open()).rejects.toThrow('more than 128 MB')
})

test('a language server may send any number of messages, but no huge one and no endless header', () => {
  const fits = followFrames()
  const stream = Buffer.from(`Content-Length: ${2 * filler.length}\r\n\r\n${filler}${filler}`.repeat(3))
  for (let at = 0; at < stream.length; at += 7) expect(fits(stream.subarray(at, at + 7))).toBe(true)
  expect(fits(Buffer.from('Content-Length: 99999999999\r\n\r\n'))).toBe(false)
  expect(followFrames()(Buffer.from(`${filler}x`))).toBe(false)
})

test('an endless program file is refused', async () => {
  expect(await place().dsh(['run', '/dev/zero'])).toMatchObject({ code: 2, stderr: expect.stringContaining('64 MB') })
})

test('results that pile up while a program computes count against its memory', async () => {
  const here = place({ big: 'x'.repeat(3e6), '../home/config.yaml': 'code-runtime: { config: { memoryMb: 64 } }' })
  const { run } = await open(here, { ownRuntime: true })
  const { error } = await run(`const timer = new Promise((go) => setTimeout(go, 0))
    for (let n = 0; n < 60; n++) void tools.read({ file_path: 'big' })
    await timer
    for (;;) {}`)
  expect(error?.kind).toBe('memory')
})
