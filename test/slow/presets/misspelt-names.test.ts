import { expect, onTestFinished, test, vi } from 'vitest'
import { boot, definePlugin, defineTool, z } from '../../../index.ts'
import { chatServer } from '../../support/chat-server.ts'
import { place } from '../../support/place.ts'

const tool = { name: 'mine', description: '', input: z.object({}), run: () => 1 }
const listeningTo = (event) => ({ name: 'mine', apply: (ctx) => ctx.on(event, () => {}) })

/** Boots, and gives the warnings that the host's process got. */
async function warningsOf(options) {
  const { cwd, home } = place()
  const spy = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
  onTestFinished(() => spy.mockRestore())
  await (await boot({ cwd, home, ...options })).dispose()
  return spy.mock.calls.map(([message]) => message)
}

test.each([
  [{ mdoe: 'read-only' }, /mdoe.*mode/],
  [{ Mode: 'read-only' }, /Mode.*mode/],
  [{ max_cost: 1 }, /max_cost.*maxCost/],
  [{ plugin: [] }, /plugin.*plugins/],
  [{ trust: 'false' }, /trust.*true or false/],
  [{ patch: 'rules.yaml' }, /patch.*array/],
  [{ tools: [{ ...tool, readonly: true }] }, /readonly.*readOnly/],
  [{ tools: [{ ...tool, readOnly: 'no' }] }, /readOnly.*true or false/],
  [{ plugins: [{ name: 'mine', injects: ['tools'], apply() {} }] }, /injects.*inject/],
  [{ plugins: [listeningTo('tools/gaurd')] }, /tools\/gaurd.*tools\/guard/],
  [{ plugins: [listeningTo('tool/pre-execute')] }, /tools\/pre-execute/],
  [{ plugins: [listeningTo('tools/pre-exec')] }, /tools\/pre-execute/],
])('boot refuses the slip in %j', async (options, message) => {
  await expect(warningsOf(options)).rejects.toThrow(message)
})

test.each([
  [{ colour: 'blue' }, /colour/],
  [{ homepage: 'x' }, /homepage/],
  [{ tools: [{ ...tool, category: 'text' }] }, /mine.*category/],
  [{ plugins: [{ name: 'mine', version: 1, apply() {} }] }, /mine.*version/],
  [{ plugins: [listeningTo('beforeToolCall')] }, /beforeToolCall/],
])('boot warns of the unknown name in %j, and goes on', async (options, message) => {
  expect(await warningsOf(options)).toEqual([expect.stringMatching(message)])
})

test("an event under a plugin's own name gets no warning", async () => {
  expect(await warningsOf({ plugins: [listeningTo('mine/ready')] })).toEqual([])
})

test('defineTool and definePlugin refuse a misspelt key at once', () => {
  expect(() => defineTool({ ...tool, ouput: z.number() })).toThrow(/ouput.*output/)
  expect(() => defineTool({ ...tool, description: undefined, descripton: '' })).toThrow(/descripton.*description/)
  expect(() => definePlugin({ name: 'mine', confg: z.object({}), apply() {} })).toThrow(/confg.*config/)
})

test.each([
  ['sesions', 'dsh sessions'],
  ['udno', 'dsh undo'],
  ['Doctor', 'dsh doctor'],
  ['help', 'dsh --help'],
])('the lone word %s is not sent to the model', async (word, suggestion) => {
  const { flags, env, requests } = await chatServer(['Hello.'])
  const { code, stderr } = await place().dsh([...flags, word], { env })
  expect([code, requests.length]).toEqual([2, 0])
  expect(stderr).toContain(suggestion)
})

test.each([[['--', 'sesions']], [['hello']]])('dsh %j is a task', async (words) => {
  const { flags, env } = await chatServer(['Hello.'])
  expect(await place().dsh([...flags, ...words], { env })).toMatchObject({ code: 0, stdout: 'Hello.\n' })
})

test('a task that begins with the name of a command is refused with advice that works', async () => {
  const { flags, env } = await chatServer(['Hello.'])
  const refused = await place().dsh([...flags, 'redo', 'the', 'header'], { env })
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('dsh -- redo') })
  const sent = await place().dsh([...flags, '--', 'redo', 'the', 'header'], { env })
  expect(sent).toMatchObject({ code: 0, stdout: 'Hello.\n' })
})
