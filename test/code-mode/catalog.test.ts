import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import { expect, test } from 'vitest'
import { catalogIndex } from '../../code-mode/catalog.ts'
import type { Tool } from '../../seams/tools.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const input = { type: 'object', properties: { title: { type: 'string' } }, additionalProperties: false }
const tool = (namespace: string, name: string, description = 'Does one of many things.'): Tool => ({
  namespace,
  name,
  description,
  input,
  added: true,
  readOnly: true,
  run: () => name,
})
const many = (count: number, perServer: number, server = 'server') =>
  Array.from({ length: count }, (_, n) => tool(`${server}-${Math.floor(n / perServer)}`, `do_thing_${n}`))

test('past the budget, tools are indexed, found by search, checked and callable', async () => {
  const tools = [
    ...many(300, 100),
    tool('git-host', 'createPullRequest'),
    tool('git-host', 'create_pull_request_review_comment'),
    tool('git-host', 'list-repositories'),
    tool('weather', 'forecast', 'Tells whether it will rain. 天气预报'),
    tool('weather', 'almanac', 'Long. '.repeat(4000)),
  ]
  const { harness, agent, run } = await open(place(), { tools })
  const prompt = await harness.service('prompt').assemble(agent)
  expect(prompt).toContain('find_tools(args')
  expect(prompt).toContain('- tools.weather (2): almanac, forecast')
  expect(prompt).not.toContain('title')

  const find = async (query: string, limit?: number) => {
    const args = { query, ...(limit && { limit }) }
    const call = { name: 'find_tools', args, signal: new AbortController().signal }
    return String((await harness.service('tools').dispatcher(agent).call(call)).value)
  }
  const declared = async (query: string, limit?: number) =>
    [...(await find(query, limit)).matchAll(/([\w-]+)"?\(args/g)].map(([, name]) => name)
  expect(await declared('create a pull request', 1)).toEqual(['createPullRequest'])
  expect(await find('pull request review')).toMatch(/^\/\/ Best first: tools\["git-host"\]\.create_pull_request_review/)
  expect(await declared('repository', 1)).toEqual(['list-repositories'])
  for (const query of ['forcast', 'rain', '天气']) expect(await declared(query, 1)).toEqual(['forecast'])
  expect(await declared('do_thing_7, tools.weather.forecast')).toEqual(['do_thing_7', 'forecast'])
  expect(await declared('almanac')).toEqual(['almanac'])
  expect(await declared('core')).toEqual(expect.arrayContaining(['read', 'bash']))
  expect(await find('server-1')).toMatch(/95 more tools.*do_thing_199/)
  expect((await find('thing', 1000)).length).toBeLessThan(24_000)
  expect(await find('zzzz')).toContain('No tool matches')

  expect((await run(`await tools['server-2'].do_thing_299({ titel: 'x' })`)).error).toMatchObject({ kind: 'type' })
  expect((await run(`return tools['server-2'].do_thing_299({ title: 'x' })`)).value).toBe('do_thing_299')
})

test('a small catalog is shown whole, and find_tools is in the SDK but not the prompt', async () => {
  const { harness, agent } = await open(place(), { tools: many(3, 3) })
  const prompt = await harness.service('prompt').assemble(agent)
  expect(prompt).toContain('do_thing_2(args')
  expect(prompt).not.toContain('find_tools')
  expect(
    harness
      .service('tools')
      .list(agent)
      .map(({ name }) => name),
  ).toContain('find_tools')
})

test.for([
  [700, 'server'],
  [10, 'server'],
  [1, '服务器'],
] as const)('the index of 7,000 tools, %i to a %s, leaves room for the rest of the prompt', ([perServer, server]) => {
  const index = catalogIndex(many(7000, perServer, server))
  expect(index).toContain('7,000 more tools')
  expect(countTokens(index)).toBeLessThan(3000)
})
