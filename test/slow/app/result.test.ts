import { expect, test } from 'vitest'
import { chatServer } from '../../support/chat-server.ts'
import { place } from '../../support/place.ts'

const schema = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] }
const files = { 'my schéma.json': `\ufeff${JSON.stringify(schema, null, 2).replaceAll('\n', '\r\n')}` }

async function task(script, ...flags) {
  const model = await chatServer(script)
  const ran = await place(files).dsh([...model.flags, ...flags, 'Count them'], { env: model.env })
  return { ...ran, requests: model.requests }
}

test('--result prints one object with what the task changed and spent', async () => {
  const { stdout, code } = await task(
    [{ code: "await tools.write({ file_path: 'a', content: '' }); finish('Done.')" }],
    '--result',
  )
  expect(code).toBe(0)
  expect(JSON.parse(stdout)).toEqual({
    ok: true,
    text: 'Done.',
    session: expect.any(String),
    usage: { inputTokens: 1000, outputTokens: 20, cacheReadTokens: 0, cacheWriteTokens: 0 },
    changed: ['a'],
  })
})

test.each([
  ['submit_result', { code: 'await tools.submit_result({ count: 2 })' }],
  ['finish', { code: 'finish({ count: 2 })' }],
  ['a reply', '```json\n{ "count": 2 }\n```'],
])('--schema takes the output from %s, in one request', async (_, line) => {
  const { stdout, requests } = await task([line], '--result', '--schema', 'my schéma.json')
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, output: { count: 2 } })
  expect(requests).toHaveLength(1)
})

test('a session whose answer was handed in as the output is listed as done', async () => {
  const model = await chatServer([{ code: 'finish({ count: 2 })' }])
  const here = place(files)
  await here.dsh([...model.flags, '--schema', 'my schéma.json', 'Count them'], { env: model.env })
  expect((await here.dsh(['sessions', '--json'])).stdout).toMatch(/"status": ?"done"/)
})

test('an output that does not fit is asked for again with the reason, and is printed alone without --result', async () => {
  const { stdout, requests } = await task(['{"count":"two"}', '{"count":2}'], '--schema', 'my schéma.json')
  expect(requests[1].messages.at(-1).content).toMatch(/does not fit.*count/s)
  expect(stdout).toBe('{"count":2}\n')
})

test('a task with no fitting output fails, and still prints its result', async () => {
  const { stdout, code } = await task(['Two.', 'Two.', 'Two.'], '--result', '--schema', 'my schéma.json')
  expect(code).toBe(1)
  expect(JSON.parse(stdout)).toMatchObject({ ok: false, text: 'Two.', error: expect.stringContaining('no output') })
})

test('a bad schema is refused before any request', async () => {
  const here = place({ 'bad.json': '{ "type": "objekt" }' })
  const ran = await here.dsh(['--schema', 'bad.json', 'Count them'])
  expect(ran).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('bad.json is not a JSON Schema') })
})
