import { expect, test } from 'vitest'
import { ModelError } from '../../seams/llm.ts'
import { Transcript } from '../../session/views/transcript.ts'
import { open, replyOf } from '../support/harness.ts'
import { place } from '../support/place.ts'
import { configured, emit, sizeOf, usage, windowed, worker } from '../support/small-window.ts'

test('old results are shortened before anything is summarised, and stay readable', async () => {
  const { agent, logged, requests, run } = await open(windowed(20_000), {
    preset: 'standard',
    tools: [emit],
    script: worker(20_000, 15, 6000),
  })
  await agent.followup('THE TASK')
  expect([logged('context/shorten').length > 0, logged('context/summary')]).toEqual([true, []])
  const [call] = /tools\.read_output\(.*?\)/.exec(requests.at(-1).messages[2].text)
  expect((await run(`return (await ${call}).content.length`)).value).toBe(6000)
})

test('an overflow error compacts and retries, and a task that cannot fit fails plainly', async () => {
  const options = { preset: 'standard', tools: [emit] }
  const { agent, requests } = await open(place(), { ...options, script: worker(6000, 100, 300) })
  expect((await agent.followup('THE TASK')).reason).toBe('done')
  expect(requests.filter((request) => sizeOf(request) > 6000)).toHaveLength(1)
  const other = await open(place(), { ...options, script: worker(6000, 1, 0) })
  expect(await other.agent.followup('THE TASK '.repeat(9000))).toMatchObject({
    reason: 'error',
    code: 'model-overflow',
  })
  expect((await other.agent.followup('Shorter, then.')).reason).toBe('done')
})

test('compaction on request restarts the prefix', async () => {
  const { agent, harness, requests, logged } = await open(place(), { script: ['Hello.', 'We said hello.', 'Yes.'] })
  await agent.followup('Hi.')
  expect(await harness.service('compaction').compact(agent, new AbortController().signal)).toBe(true)
  await agent.followup('Still there?')
  expect(requests[2].messages.map(({ text }) => text)).toEqual([
    expect.stringMatching(/> Hi\..*We said hello/s),
    'Still there?',
  ])
  expect(logged('request/system')).toHaveLength(2)
})

test('what is transient is retried and logged, and nothing else is', async () => {
  const errors = [
    new ModelError('transient', 'Busy.', 7),
    new ModelError('transient', 'Cut off.'),
    undefined,
    new ModelError('quota', 'Empty.'),
  ]
  const script = () => (errors[requests.length - 1] ? Promise.reject(errors[requests.length - 1]) : 'Here.')
  const { agent, requests, logged } = await open(configured('retry: { config: { firstDelayMs: 1 } }'), { script })
  expect((await agent.followup('One.')).text).toBe('Here.')
  expect(logged('request/retry')).toMatchObject([{ attempt: 1, delayMs: 7, message: 'Busy.' }, { attempt: 2 }])
  expect(await agent.followup('Two.')).toMatchObject({ reason: 'error', message: 'Empty.' })
  expect(requests).toHaveLength(4)
})

test.each([{ maxTokens: 2000 }, { maxCost: 0.002 }])(
  '%o stops a turn, which can be resumed, and usage adds up',
  async (budget) => {
    const here = configured(
      'llm: { config: { models: { scripted/model: { prices: { input: 2, output: 10, cacheRead: 0.2 } } } } }',
    )
    const script = [{ code: '1' }, { code: '2' }, 'Done.'].map((line) => ({
      ...replyOf(line),
      usage: usage(1000, 500),
    }))
    const { agent, requests } = await open(here, { ...budget, script })
    expect([(await agent.followup('Go.')).reason, requests.length]).toEqual(['budget', 2])
    expect((await agent.resume()).text).toBe('Done.')
    expect(new Transcript(agent.session.read()).usage).toMatchObject({
      inputTokens: 3000,
      cacheReadTokens: 1500,
      cost: expect.closeTo(0.0036, 6),
    })
  },
)

test('a cost budget without prices is refused before anything is spent', async () => {
  const { agent, requests } = await open(place(), { maxCost: 1 })
  expect([(await agent.followup('Go.')).message, requests]).toEqual([expect.stringContaining('needs the prices'), []])
})

test('the same failing program gets a notice, and then ends the turn', async () => {
  const { agent, requests } = await open(place(), {
    script: () => ({ code: 'throw 1', description: `Try ${requests.length}` }),
  })
  expect(await agent.followup('Go.')).toMatchObject({ reason: 'error', code: 'repeating' })
  expect(requests.map(({ messages }) => messages.at(-1).text.includes('same failing'))).toEqual([
    false,
    false,
    false,
    true,
    true,
  ])
})

test('cut-off arguments and halved characters never reach a later request', async () => {
  const cutOff = { finish: 'length', calls: [{ id: 'a', name: 'run_code', args: '{"code":"retu' }], opaque: 'signed' }
  const { agent, requests, logged } = await open(place(), {
    script: [cutOff, { code: 'return "😀".slice(0, 1)' }, 'Done.'],
  })
  await agent.followup('ab😀'.slice(0, 3))
  expect(requests[2].messages.slice(1, 3)).toEqual([
    { role: 'assistant', text: '', reasoning: '', calls: [{ id: 'a', name: 'run_code', args: '{}' }] },
    { role: 'tool', callId: 'a', isError: true, text: expect.stringContaining('cut off') },
  ])
  expect(requests[2].messages.every(({ text }) => text.isWellFormed())).toBe(true)
  expect(logged('tool/call')).toHaveLength(1)
})
