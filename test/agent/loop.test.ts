import { expect, test } from 'vitest'
import { deriveRequest } from '../../agent/history.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const texts = (request) => request.messages.map(({ role, text }) => `${role}: ${text}`)

test('a turn logs its flow in order, and calls every hook', async () => {
  const { ctx, agent } = await open(place(), { script: [{ code: 'return 1 + 1' }, 'Two.'] })
  const flow: string[] = []
  ctx.on('session/event', ({ type }) => void (/^(turn|step|user|assistant|tool)\//.test(type) && flow.push(type)))
  for (const hook of [
    'agent/pre-step',
    'agent/request',
    'llm/stream',
    'tools/pre-execute',
    'tools/execute',
    'tools/post-execute',
  ]) {
    ctx.on(hook, (_, next) => flow.push(`[${hook}]`) && next())
  }
  for (const hook of ['tools/guard', 'tools/result', 'agent/turn-stopping'])
    ctx.on(hook, () => void flow.push(`[${hook}]`))
  expect(await agent.followup('Add.')).toEqual({ reason: 'done', text: 'Two.' })
  expect(flow.join(' ')).toBe(
    'turn/start [agent/pre-step] step/start user/message [agent/request] [llm/stream] assistant/message ' +
      'tool/call [tools/pre-execute] [tools/guard] tool/start [tools/execute] [tools/post-execute] [tools/result] tool/result tool/message step/end ' +
      '[agent/pre-step] step/start [agent/request] [llm/stream] assistant/message step/end [agent/turn-stopping] turn/end',
  )
})

test('each request extends the one before, and is what the log gives', async () => {
  const { agent, requests } = await open(place(), { script: [{ code: 'return 1' }, 'One.', 'Again.'] })
  await agent.followup('First.')
  await agent.followup('Second.')
  for (const [index, { messages, ...rest }] of requests.slice(0, -1).entries()) {
    expect({ ...requests[index + 1], messages: requests[index + 1].messages.slice(0, messages.length) }).toEqual({
      ...rest,
      messages,
    })
  }
  const events = agent.session.read()
  expect(
    deriveRequest(
      events.slice(
        0,
        events.findLastIndex(({ type }) => type === 'assistant/message'),
      ),
    ),
  ).toEqual(requests[2])
})

test('a request that a plugin changed behind the log is not sent', async () => {
  const { ctx, agent, requests } = await open(place(), { script: ['Hello.'] })
  ctx.on('llm/stream', (stream, next) => stream.request.messages.push({ role: 'user', text: 'unlogged' }) && next())
  expect(await agent.followup('Hi.')).toMatchObject({ reason: 'error', code: 'request-unlogged' })
  expect(requests).toEqual([])
})

test('steer reaches the next step, a follow-up waits for the next turn, and inject wakes nobody', async () => {
  let later: Promise<unknown> | undefined
  const { agent, requests, logged } = await open(place(), {
    script() {
      if (requests.length === 1) {
        later = agent.followup('then this')
        agent.steer('also this')
      }
      return `answer ${requests.length}`
    },
  })
  agent.inject('background')
  expect(agent.busy).toBe(false)
  await agent.followup('task')
  await later
  expect(texts(requests[2])).toEqual([
    'user: background',
    'user: task',
    'assistant: answer 1',
    'user: also this',
    'assistant: answer 2',
    'user: then this',
  ])
  expect(logged('turn/end')).toHaveLength(2)
})

test('pre-step may rewrite input, or reject it, and a rejected turn is logged but never sent', async () => {
  const { ctx, agent, requests, logged } = await open(place(), { script: ['Yes.'] })
  ctx.on('agent/pre-step', async (step, next) =>
    step.input[0].text === 'bad' ? { stop: { reason: 'rejected' } } : next({ ...step, input: [{ text: 'rewritten' }] }),
  )
  expect((await agent.followup('bad')).reason).toBe('rejected')
  await agent.followup('good')
  expect(logged('turn/end')[0]).toMatchObject({ reason: 'rejected', input: [{ text: 'bad' }] })
  expect(requests.map(texts)).toEqual([['user: rewritten']])
})

test('turn-stopping may ask for another step', async () => {
  const { ctx, agent, requests } = await open(place(), { script: ['Done.', 'Checked.'] })
  ctx.on('agent/turn-stopping', () => (requests.length === 1 ? { text: 'Check it.' } : undefined))
  expect((await agent.followup('Go.')).text).toBe('Checked.')
})

test('an empty answer is logged and left out of history', async () => {
  const { agent, requests, logged } = await open(place(), { script: ['', '', '', '', 'Here.'] })
  expect((await agent.followup('One.')).reason).toBe('error')
  await agent.followup('Two.')
  expect(logged('assistant/message')[0].text).toBe('')
  expect(requests.at(-1).messages.filter(({ role }) => role === 'assistant')).toEqual([])
})

test('the step limit stops a turn, which can then go on', async () => {
  const here = place({ '../home/config.yaml': 'agent-loop: { config: { maxSteps: 2 } }' })
  const { agent } = await open(here, { script: [{ code: '1' }, { code: '2' }, 'Done.'] })
  expect(await agent.followup('Go.')).toMatchObject({ reason: 'budget', message: expect.stringContaining('maxSteps') })
  expect(await agent.resume()).toEqual({ reason: 'done', text: 'Done.' })
})

test('cancelling closes the turn, and leaves every call answered', async () => {
  const { ctx, agent, requests } = await open(place(), {
    script: [{ code: 'console.log(1); await new Promise((r) => setTimeout(r, 1e6))' }, 'Fine.'],
  })
  ctx.on('session/event', ({ type }) => void (type === 'program/output' && agent.cancel()))
  expect((await agent.followup('Wait.')).reason).toBe('cancelled')
  await agent.followup('Never mind.')
  expect(requests[1].messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'user'])
})

test('a direct call to a tool that does not exist runs nothing', async () => {
  const here = place()
  const { agent, requests } = await open(here, {
    script: [{ tool: 'wirte', args: { file_path: 'a', content: '' } }, 'Sorry.'],
  })
  await agent.followup('Write.')
  expect(here.tree()).toEqual({})
  expect(requests[0].tools.map(({ name }) => name)).toEqual(['run_code'])
  expect(requests[1].messages.at(-1).text).toContain('Did you mean write?')
})
