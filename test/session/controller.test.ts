import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { definePlugin } from '../../kernel/index.ts'
import { boot } from '../../presets/library/boot.ts'
import { open, replyOf } from '../support/harness.ts'
import { place, withoutSums } from '../support/place.ts'

const write = (name: string) => `await tools.write({ file_path: '${name}', content: 'x' })`
const userTexts = (request) => request.messages.flatMap(({ role, text }) => (role === 'user' ? text : []))
const pause = (run = () => null) => ({ name: 'pause', description: '', input: {}, readOnly: true, run })

/** Leaves the log as a kill would leave it while the program waits in `tools.pause`. */
async function crash(here, code: string, options = {}, meanwhile = async (_) => {}) {
  let reached: () => void
  const paused = new Promise<void>((resolve) => {
    reached = resolve
  })
  const hang = () => new Promise(() => reached())
  const first = await open(here, { script: [{ code }], tools: [pause(hang)], ...options })
  await first.controller.send({ text: 'Do it.' })
  await paused
  await meanwhile(first.controller)
  first.agent.session.flush()
  const file = join(here.home, 'sessions', `${first.id}.jsonl`)
  const log = fs.readFileSync(file)
  await first.close()
  fs.writeFileSync(file, log)
  return first.id
}

const twoWrites = `${write('before.txt')}\nawait tools.pause({})\n${write('after.txt')}`

test('a message to a crashed session closes the turn, runs no more of it, and tells the model its effects', async () => {
  const here = place()
  const session = await crash(here, twoWrites)
  const { controller, requests, logged } = await open(here, { session, script: ['Stopped.'], tools: [pause()] })
  expect(controller.status().unfinished).toBe('cut-off-turn')
  expect(await controller.ask({ text: 'stop' })).toMatchObject({ reason: 'done', text: 'Stopped.' })
  expect(Object.keys(here.tree())).toEqual(['before.txt'])
  expect(userTexts(requests[0]).join('\n')).toMatch(/interrupted.*line 1: write before\.txt.*stop$/s)
  expect(logged('turn/end').map(({ turn, reason }) => [turn, reason])).toEqual([
    [1, 'cancelled'],
    [2, 'done'],
  ])
})

test('after a discard there is nothing to resume, and the changes can still be undone', async () => {
  const here = place()
  const session = await crash(here, twoWrites, {}, (running) => running.send({ text: 'later' }, { queue: true }))
  const { controller, requests } = await open(here, { session, tools: [pause()] })
  expect(await controller.discard()).toEqual({
    effects: expect.stringContaining('before.txt'),
    unsent: [{ text: 'later' }],
  })
  expect(controller.status()).toMatchObject({ unfinished: undefined, pending: [] })
  await controller.resume()
  expect(requests).toEqual([])
  expect((await controller.undo()).removed).toEqual(['before.txt'])
  expect(here.tree()).toEqual({})
})

test.each([undefined, 'workspace-write', 'full-access'])(
  'a turn that was cut off in read-only is finished in read-only, with the flag %s',
  async (mode) => {
    const here = place()
    const session = await crash(here, `await tools.pause({})\n${write('a.txt')}`, { mode: 'read-only' })
    const { controller, warnings, agent } = await open(here, { session, mode, script: ['No.'], tools: [pause()] })
    expect((await controller.resume()).turn.reason).toBe('done')
    expect(here.tree()).toEqual({})
    expect(agent.mode).toBe(mode ?? 'read-only')
    expect(warnings.some((warning) => warning.includes('finished in mode read-only'))).toBe(mode !== undefined)
  },
)

test('a log with no mode in its header is resumed in the mode that its decisions show', async () => {
  const here = place()
  const session = await crash(here, `await tools.pause({})\n${write('a.txt')}`, { mode: 'read-only' })
  const file = join(here.home, 'sessions', `${session}.jsonl`)
  const log = withoutSums(fs.readFileSync(file, 'utf8'))
  expect(log).toContain(',"mode":"read-only"')
  fs.writeFileSync(file, log.replace(',"mode":"read-only"', ''))
  await (await open(here, { session, script: ['No.'], tools: [pause()] })).controller.resume()
  expect(here.tree()).toEqual({})
})

test('a chosen mode and model outlast a restart and a fork, but full-access must be given again', async () => {
  const here = place()
  const first = await open(here, { script: ['One.', 'Two.'] })
  await first.controller.ask({ text: 'one' })
  await first.controller.ask({ text: 'two' })
  first.controller.setMode('read-only')
  first.controller.setModel('scripted/other')
  const fork = first.controller.fork(1)
  await first.close()
  for (const session of [first.id, fork]) {
    const again = await open(here, { session, flagsAre: 'defaults', mode: 'full-access' })
    expect(again.controller.status()).toMatchObject({ mode: 'read-only', model: 'scripted/other' })
    again.controller.setMode('full-access')
    await again.close()
  }
  const last = await open(here, { session: fork })
  expect(last.agent.mode).toBe('workspace-write')
  expect(last.warnings).toEqual([expect.stringContaining('full-access must be given again')])
})

test('a new task takes its mode from the flags, and says so if that is wider', async () => {
  const here = place()
  const first = await open(here, { mode: 'read-only' })
  await first.controller.run({ code: 'return 1' })
  await first.close()
  const { agent, warnings } = await open(here, { session: first.id, flagsAre: 'new-task' })
  expect(agent.mode).toBe('workspace-write')
  expect(warnings).toEqual([expect.stringMatching(/read-only.*wider mode workspace-write/)])
})

test('steering and queued messages survive a crash, and a resume delivers each once, in its place', async () => {
  const here = place()
  const session = await crash(here, twoWrites, {}, async (running) => {
    await running.send({ text: 'queued' }, { queue: true })
    await running.send({ text: 'steering' })
  })
  const second = await open(here, { session, script: ['First.', 'Second.'], tools: [pause()] })
  expect(second.controller.status().pending.map(({ kind }) => kind)).toEqual(['queue', 'steer'])
  expect((await second.controller.resume()).turn.text).toBe('Second.')
  expect(second.requests.map(userTexts)).toEqual([
    ['Do it.', 'steering'],
    ['Do it.', 'steering', 'queued'],
  ])
  expect(here.read('after.txt')).toBe('x')
  await second.close()
  expect((await open(here, { session })).controller.status()).toMatchObject({ pending: [], unfinished: undefined })
})

test('messages that wait at an orderly exit reach the model before the next one, unless they were cancelled', async () => {
  const here = place()
  const script = (_, { signal }) => new Promise((_, reject) => signal.addEventListener('abort', reject))
  const first = await open(here, { script })
  const start = async (text: string, count: number) => {
    await first.controller.send({ text })
    await expect.poll(() => first.requests.length).toBe(count)
    await first.controller.send({ text: `after ${text}` }, { queue: true })
  }
  await start('one', 1)
  expect(first.controller.cancel()).toEqual([{ text: 'after one' }])
  await first.agent.idle()
  await start('two', 2)
  await first.close()
  const second = await open(here, { session: first.id, script: ['Done.'] })
  await second.controller.ask({ text: 'three' })
  expect(second.requests.map(userTexts)).toEqual([['one', 'two', 'after two', 'three']])
})

test('aborting one ask leaves the others that are queued', async () => {
  const { cwd, home } = place()
  const asked = []
  const model = definePlugin({
    name: 'model',
    inject: ['llm'],
    apply: (ctx) =>
      ctx.llm.register(ctx, 'scripted', {
        assertReady() {},
        async stream(_, request, { signal }) {
          asked.push(userTexts(request).at(-1))
          if (asked.length === 1) await new Promise((_, reject) => signal.addEventListener('abort', reject))
          return replyOf(`Did ${asked.at(-1)}.`)
        },
      }),
  })
  const dsh = await boot({ cwd, home, model: 'scripted/model', plugins: [model] })
  const [running, waiting] = [new AbortController(), new AbortController()]
  const first = dsh.ask('a', { signal: running.signal })
  const second = dsh.ask('b', { signal: waiting.signal })
  const third = dsh.ask('c')
  await expect.poll(() => asked).toEqual(['a'])
  waiting.abort()
  await expect(second).rejects.toMatchObject({ code: 'turn-cancelled' })
  running.abort()
  await expect(first).rejects.toMatchObject({ code: 'turn-cancelled' })
  expect((await third).text).toBe('Did c.')
  expect(asked).toEqual(['a', 'c'])
  await dsh.dispose()
})

test('a resume after a rejected turn asks no model', async () => {
  const here = place()
  const rejecting = definePlugin({
    name: 'rejecting',
    apply: (ctx) => void ctx.on('agent/pre-step', async () => ({ stop: { reason: 'rejected', message: 'Not that.' } })),
  })
  const first = await open(here, { plugins: [rejecting] })
  await first.controller.ask({ text: 'secret' })
  await first.close()
  const { controller, agent, requests } = await open(here, { session: first.id, script: ['Hello.'] })
  expect((await controller.resume()).turn).toMatchObject({ reason: 'rejected', message: 'Not that.' })
  expect(await agent.resume()).toMatchObject({ code: 'nothing-to-answer' })
  expect(requests).toEqual([])
})

test('a program whose value looks like an event does not make its session a conversation', async () => {
  const { controller, harness, id } = await open(place())
  await controller.run({ code: 'return { type: "turn/start" }' })
  expect(harness.service('sessions').resolve()).toBe(id)
  expect(() => harness.service('sessions').resolve(undefined, { conversation: true })).toThrow('no conversation')
})
