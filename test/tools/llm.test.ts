import { setTimeout } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { CallTree } from '../../base/call-tree.ts'
import { ModelError } from '../../seams/llm.ts'
import type { CallRecord } from '../../seams/records.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const configured = (rows: object) => place({ '../home/config.yaml': JSON.stringify(rows) })
const usage = { inputTokens: 60, outputTokens: 1, cacheReadTokens: 0, cacheWriteTokens: 0 }
const caught = (args: string) => `return tools.llm(${args}).catch((error) => [error.code, error.message])`
const tryFive = `const codes = []
  for (let i = 0; i < 5; i++) codes.push(await tools.llm({ prompt: 'a' }).then(() => 'ok', (error) => error.code))
  return codes`

test('a call is one logged request to the configured model, allowed in read-only mode and replayed', async () => {
  const where = configured({
    'llm-tool': { config: { model: 'scripted/cheap' } },
    llm: { config: { models: { 'scripted/cheap': { prices: { input: 1e6, output: 0 } } } } },
  })
  const dsh = await open(where, { mode: 'read-only', script: [{ text: 'marmot', usage }] })
  const { report } = await dsh.report(`throw new Error((await tools.llm({ prompt: 'Name one.' })).text)`)
  expect(report).toMatch(/marmot.*No effects/s)
  expect(dsh.logged('request/aside')).toMatchObject([{ model: 'scripted/cheap', text: 'Name one.' }])
  expect(dsh.logged('usage/extra')).toMatchObject([{ source: 'llm', usage: { cost: 60 } }])
  const record = new CallTree(dsh.agent.session.read()).roots[0] as CallRecord
  expect((await dsh.harness.service('programs').replay(record, new AbortController().signal)).status).toBe('same')
  expect(dsh.requests).toMatchObject([{ model: 'scripted/cheap', tools: [], messages: [{ text: 'Name one.' }] }])
})

test('an answer is held to the schema, and asked for once more', async () => {
  const script = ['"many"', 'Here:\n```json\n3\n```', 'no', 'no', { text: 'cut o', finish: 'length' as const }]
  const { run, requests } = await open(place(), { script })
  const code = caught(`{ prompt: 'Count.', schema: { type: 'integer' } }`)
  expect((await run(code)).value).toMatchObject({ output: 3 })
  expect(requests[1]?.messages[0]?.text).toMatch(/Count\..*"many".*integer/s)
  expect((await run(code)).value).toContain('llm-output')
  expect((await run(caught(`{ prompt: 'a', schema: { type: 'whole' } }`))).value).toContain('invalid-arguments')
  expect(requests).toHaveLength(4)
  expect((await run(caught(`{ prompt: 'a' }`))).value).toContain('answer-incomplete')
})

test('calls overlap up to the limit, and a transient failure is retried', async () => {
  const seen = { now: 0, most: 0, requests: 0 }
  async function script() {
    if (++seen.requests === 1) throw new ModelError('transient', 'Busy.', 0)
    seen.most = Math.max(seen.most, ++seen.now)
    await setTimeout(20)
    seen.now--
    return 'a'
  }
  const { run } = await open(configured({ 'llm-tool': { config: { concurrency: 3 } } }), { script })
  const { value } = await run(`return Promise.all([...'abcdefgh'].map((prompt) => tools.llm({ prompt })))`)
  expect([value, seen.most, seen.requests]).toEqual([Array(8).fill({ text: 'a' }), 3, 9])
})

test.each([
  [{ 'llm-tool': { config: { maxCalls: 2 } } }, 'denied'],
  [{ budget: { config: { maxTokens: 100 } } }, 'budget'],
])('%j stops the third call', async (rows, code) => {
  const { run, requests } = await open(configured(rows), { script: () => ({ text: 'a', usage }) })
  expect([(await run(tryFive)).value, requests.length]).toEqual([['ok', 'ok', code, code, code], 2])
})

test('the count of calls covers all the programs of a turn, and starts again with the next', async () => {
  const call = { code: `await tools.llm({ prompt: 'a' })` }
  const script = [call, 'a', call, 'Done.', call, 'a', 'Done.']
  const { agent, logged } = await open(configured({ 'llm-tool': { config: { maxCalls: 1 } } }), { script })
  await agent.followup('One.')
  await agent.followup('Two.')
  expect(logged('tool/message').map(({ isError }) => isError)).toEqual([false, true, false])
})

test('a dry run and a missing key are errors that a program can catch', async () => {
  const code = caught(`{ prompt: 'a' }`)
  expect((await (await open(place(), { dryRun: true })).run(code)).value).toContain('denied')
  const keyless = await open(place(), { model: 'deepseek/deepseek-flash' })
  expect(String((await keyless.run(code)).value)).toContain('DEEPSEEK_API_KEY')
})

test('an MCP client is offered it only if it has a model', async () => {
  const code = 'return typeof tools.llm'
  expect((await (await open(place(), { profile: 'mcp' })).run(code)).value).toBe('undefined')
  const where = configured({ 'llm-tool': { config: { model: 'scripted/cheap' } } })
  expect((await (await open(where, { profile: 'mcp' })).run(code)).value).toBe('function')
})

test.each([
  [{ name: 'llm' }, 'tools.llm({})'],
  [{ name: 'ask', namespace: 'llm' }, 'tools.llm.ask({})'],
])("it gives way to a user's %j", async (names, code) => {
  const own = { ...names, description: 'Mine.', input: z.object({}), readOnly: true, run: () => 'mine' }
  expect((await (await open(place(), { tools: [own] })).run(code)).value).toBe('mine')
})
