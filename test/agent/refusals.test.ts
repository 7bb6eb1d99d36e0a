import { expect, test } from 'vitest'
import { ContentRefused } from '../../base/model-errors.ts'
import { type Line, open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const signal = new AbortController().signal

/** A scripted model behind a filter that refuses one word. */
const filtered = (lines: Line[]) => (request) => {
  if (JSON.stringify(request).includes('FLAGGED')) throw new ContentRefused('text', 'Content Exists Risk')
  return lines.shift() ?? 'Done.'
}

test('a refused result is left out, for later turns and summaries too', async () => {
  const { agent, harness, requests, logged } = await open(place(), { script: filtered([{ code: '"FLAG" + "GED"' }]) })
  expect((await agent.followup('Go.')).reason).toBe('done')
  expect(requests.at(-1)?.messages.at(-1)?.text).toContain('left out')
  await agent.followup('More.')
  await harness.service('compaction').compact(agent, signal)
  expect(logged('context/omit')).toMatchObject([{ notice: expect.stringContaining('without 1 tool result') }])
  expect(requests).toHaveLength(5)
})

test("if the user's message is the cause, only that stays out, and no summary quotes it", async () => {
  const { agent, harness, requests } = await open(place(), { script: filtered(['First answer.']) })
  await agent.followup('One.')
  expect((await agent.followup('FLAGGED')).reason).toBe('done')
  expect(requests.at(-1)?.messages.map(({ text }) => text)).toEqual([
    'One.',
    'First answer.',
    expect.stringContaining('left out'),
  ])
  await harness.service('compaction').compact(agent, signal)
  expect((await agent.followup('Two.')).reason).toBe('done')
  expect(requests.at(-1)?.messages[0]?.text).toContain('> One.')
})

test('if no message is the cause, all are put back', async () => {
  const { agent, logged } = await open(place({ 'AGENTS.md': 'FLAGGED' }), { script: filtered([]) })
  expect(await agent.followup('Go.')).toMatchObject({ reason: 'error', code: 'model-refused' })
  expect(logged('context/omit').at(-1)).toMatchObject({ messages: [], images: [] })
})

test('of too many images, the latest stay', async () => {
  const counts = ({ messages }) =>
    messages.flatMap(({ role, images }) => (role === 'user' ? (images?.length ?? 0) : []))
  const script = (request) => {
    if (counts(request).reduce((a, b) => a + b) > 20) throw new ContentRefused('image-count', 'Too many.')
    return 'Seen.'
  }
  const here = place({ '../home/config.yaml': 'llm: { config: { models: { scripted/model: { vision: true } } } }' })
  const { agent, requests } = await open(here, { script })
  const images = Array(7).fill({ mediaType: 'image/png', base64: 'AAAA' })
  for (const text of ['a', 'b', 'c']) await agent.followup({ text, images })
  expect(counts(requests.at(-1) as never)).toEqual([0, 0, 7])
  expect(requests.at(-1)?.messages[0]?.text).toContain('Left out here: 7 images')
})

test('open to-dos survive one summary after another', async () => {
  const todos = [
    { content: 'Port it', status: 'pending' },
    { content: 'Read it', status: 'completed' },
  ]
  const script = filtered([{ code: `await tools.todo_write(${JSON.stringify({ todos })})` }])
  const { agent, harness, logged } = await open(place(), { script })
  for (const task of ['One.', 'Two.']) {
    await agent.followup(task)
    await harness.service('compaction').compact(agent, signal)
  }
  expect(logged('context/summary')[1]?.text).toMatch(/to-dos:\n- \(pending\) Port it$/)
})
