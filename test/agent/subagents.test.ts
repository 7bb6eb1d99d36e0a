import { expect, test, vi } from 'vitest'
import { z } from 'zod'
import { CallTree } from '../../base/call-tree.ts'
import { definePlugin } from '../../kernel/index.ts'
import type { ModelRequest } from '../../seams/llm.ts'
import { undoLastChanges } from '../../session/undo.ts'
import { type Line, open, replyOf } from '../support/harness.ts'
import { place } from '../support/place.ts'

const count = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] }
const said = ({ messages }: ModelRequest) => messages.map(({ text }) => text)
const usage = { inputTokens: 100, outputTokens: 0 }
const tokens = (extras) => extras.reduce((sum, { usage }) => sum + usage.inputTokens, 0)

/** A scripted model that runs a message `do CODE` as a program, and then answers with what came of it. */
function obey({ messages }: ModelRequest): Line {
  const last = messages.findLast(({ text }) => !/^\[(Notice|Report)/.test(text))
  if (last?.role === 'user' && last.text.startsWith('do '))
    return { ...replyOf({ code: last.text.slice(3) }), usage: { inputTokens: 0, outputTokens: 0 } }
  return { text: `got ${last?.text}`, usage }
}
const hang = ({ signal }: { signal: AbortSignal }) =>
  new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)))
const delegate = (args: object) => `return await tools.subagent(${JSON.stringify(args)})`
const task = (code: string, rest = {}) => delegate({ prompt: `do ${code}`, ...rest })

function patch(at: ReturnType<typeof place>, rows: object) {
  return { patch: [at.write('../home/test.yaml', JSON.stringify(rows))] }
}

test('structured output is validated, asked for again, and never made up', async () => {
  const { run, requests } = await open(place(), {
    script: [
      'I forgot.',
      { code: 'await tools.submit_result(JSON.parse(`{"n":"one"}`))' },
      { code: 'await tools.submit_result({ n: 1 })' },
      { code: 'await tools.submit_result({ value: [{ n: 2 }] })' },
      ...['No.', 'No.', 'No.'],
    ],
  })
  expect((await run(delegate({ prompt: 'a', output_schema: count }))).value).toMatchObject({
    text: '{"n":1}',
    output: { n: 1 },
  })
  expect(said(requests[1]).at(-1)).toContain('has not been handed in')
  expect(said(requests[2]).at(-1)).toContain('Bad arguments for submit_result')
  const list = { type: 'array', items: { $ref: '#/$defs/count' }, $defs: { count } }
  expect((await run(delegate({ prompt: 'b', output_schema: list }))).value).toMatchObject({ output: [{ n: 2 }] })
  expect((await run(delegate({ prompt: 'c', output_schema: count }))).error?.message).toContain('without an output')
  for (const [args, problem] of [
    [{ prompt: 'd', output_schema: { type: 'objekt' } }, 'not a valid JSON Schema'],
    [{ prompt: 'd', tools: ['reads'] }, 'Did you mean read'],
    [{ prompt: ' ' }, 'empty'],
  ] as const) {
    expect((await run(delegate(args))).error?.message).toContain(problem)
  }
  expect(requests).toHaveLength(7)
})

test('children delegate under a limit of one, down to the depth limit, with no more rights than above', async () => {
  const at = place()
  const peek = {
    name: 'peek',
    description: '',
    input: z.object({ prompt: z.string() }),
    readOnly: true,
    run: (args, { tools }) => tools.subagent(args),
  }
  const { run, requests, agent, logged } = await open(at, {
    script: obey,
    tools: [peek],
    ...patch(at, { subagents: { config: { concurrency: 1, maxDepth: 2 } } }),
  })
  const text = async (code: string) => JSON.stringify((await run(code)).value)
  const write = `await tools.write({ file_path: 'a', content: '' })`
  expect(await text(task(task(task('return 1'))))).toContain('depth limit')
  expect(tokens(logged('usage/extra'))).toBe(200)
  expect(await text(task(task('return 1'), { max_depth: 1 }))).toContain('depth limit')

  requests.length = 0
  await run(task(task(write), { tools: ['subagent', 'read'] }))
  expect(requests.map(({ system }) => / write\(/.test(system))).toEqual([false, false, false, false])
  expect(await text(task(task(write, { tools: ['write'] }), { tools: ['subagent'] }))).toContain('no tool write')
  expect(await text(`return await tools.peek({ prompt: "do ${write}" })`)).toContain('peek is read-only')
  const lift = agent.ctx.on('tools/guard', ({ name }) => (name === 'write' ? 'Not today.' : undefined))
  expect(await text(task(write))).toContain('Not today.')
  await lift()
  agent.mode = 'read-only'
  expect(await text(task(write))).toContain('mode is read-only')
  expect(at.tree()).toEqual({})
})

test.each([{}, { provider: 'fork' }])('a subagent %j neither sees nor adds variables', async (options) => {
  const { agent, run } = await open(place(), { script: obey })
  await agent.followup('do const mine = 1')
  const { value } = await run(task('const theirs = 1; return "mine is " + typeof mine', options))
  expect(JSON.stringify(value)).toContain('mine is undefined')
  expect((await run('return [mine, typeof theirs]')).value).toEqual([1, 'undefined'])
})

test('a fork sees finished turns, and undo takes back what the children of a turn did and no more', async () => {
  const at = place()
  const { agent, harness, requests, logged } = await open(at, { script: obey, mode: 'full-access' })
  await agent.followup(`do await tools.write({ file_path: 'first', content: '' })`)
  const children = [
    { provider: 'fork', prompt: `do await tools.write({ file_path: 'forked', content: '' })` },
    { prompt: `do await tools.bash({ command: 'sleep 0.2; touch slow' })` },
    { prompt: `do await tools.bash({ command: 'touch quick' })` },
  ]
  await agent.followup(`do await Promise.all(${JSON.stringify(children)}.map((one: any) => tools.subagent(one)))`)
  expect(Object.keys(at.tree())).toEqual(['first', 'forked', 'quick', 'slow'])
  const seen = children.map(({ prompt }) => said(requests.find((request) => said(request).includes(prompt))).join())
  expect(seen.map((text) => [text.includes("'first'"), text.includes('Promise.all')])).toEqual([
    [true, false],
    [false, false],
    [false, false],
  ])
  expect(tokens(logged('usage/extra'))).toBe(300)
  const sessions = harness.service('sessions')
  for (const { session, call } of logged('tool/session'))
    expect(sessions.header(session).parent).toEqual({ session: agent.session.header.id, call })
  await undoLastChanges(harness, agent.session, {})
  expect(Object.keys(at.tree())).toEqual(['first'])
})

test('children use up the budget of the turn, and are cancelled with it', async () => {
  const at = place()
  const { agent, harness, requests } = await open(at, {
    script: (request, stream) => (said(request).at(-1) === 'hang' ? hang(stream) : obey(request)),
    ...patch(at, { budget: { config: { maxTokens: 150 } }, subagents: { config: { concurrency: 2 } } }),
  })
  const turn = agent.followup(`do await Promise.all([1, 2, 3].map(() => tools.subagent({ prompt: 'hang' })))`)
  await vi.waitFor(() => expect(requests).toHaveLength(3), 10_000)
  agent.cancel()
  expect((await turn).reason).toBe('cancelled')
  const children = harness
    .service('sessions')
    .list()
    .filter(({ header }) => header.parent)
  expect(children.map(({ live }) => live)).toEqual([false, false])

  const spent = await agent.followup(`do for (let i = 0; i < 9; i++) await tools.subagent({ prompt: 'hi' })`)
  expect(spent.reason).toBe('budget')
  expect(requests.filter((request) => said(request)[0] === 'hi')).toHaveLength(2)
})

test('a continuable child reports, is interrupted, and takes messages after a restart', async () => {
  const at = place()
  let arrived = () => {}
  const hanging = new Promise<void>((resolve) => (arrived = resolve))
  const options = {
    script(request, stream) {
      if (said(request).at(-1) !== 'hang') return obey(request)
      arrived()
      return hang(stream)
    },
    tools: [{ name: 'hanging', description: '', input: {}, readOnly: true, run: () => hanging }],
  }
  const first = await open(at, options)
  await first.agent.followup(
    `do ${task(`await tools.report_to_parent({ message: 'Halfway.' })`, { continuable: true })}`,
  )
  expect(first.requests[0].system).not.toContain('subagent_send')
  expect(first.logged('user/message').find(({ source }) => source === 'subagent')?.text).toContain('Halfway.')
  expect(
    first.requests
      .at(-1)
      ?.messages.map(({ role }) => role)
      .slice(0, 4),
  ).toEqual(['user', 'assistant', 'tool', 'user'])
  const id = first.logged('subagent/kept')[0].id
  await first.close()

  const { run, requests } = await open(at, { ...options, session: first.id })
  const { value } = await run(`
    const id = '${id}'
    const [stuck, queued] = ['hang', 'dropped'].map((message) => tools.subagent_send({ id, message }))
    await tools.hanging({})
    const stop = await tools.subagent_interrupt({ id })
    return [stop, await stuck, await queued, await tools.subagent_send({ id, message: 'again' })]`)
  const stopped = { id, text: '', interrupted: true }
  expect(value).toEqual([{ interrupted: true }, stopped, stopped, { id, text: 'got again' }])
  expect(said(requests.at(-1))[0]).toContain('Halfway.')
  const stranger = await run(`await tools.subagent_send({ id: '${first.id}', message: 'x' })`)
  expect(stranger.error?.message).toContain('not one of your continuable')
})

test('a provider outside the policy asks first, is an effect, and does not run again after a crash', async () => {
  const at = place()
  const run = vi.fn(async () => ({ id: 'x', text: 'done', output: { n: 'one' } }))
  const outside = definePlugin({
    name: 'outside',
    inject: ['subagents'],
    apply(ctx) {
      ctx.subagents.register(ctx, 'outside', { description: '', supports: ['output_schema'], ask: 'It is free.', run })
    },
  })
  const dsh = await open(at, { plugins: [outside] })
  const problem = async (rest = {}, on = dsh) =>
    (await on.run(delegate({ prompt: 'p', provider: 'outside', ...rest }))).error?.message
  expect(await problem()).toContain('It is free. That needs approval')
  const ask = vi.fn(async () => ({ kind: 'once' as const }))
  dsh.ctx.on('approval/ask', ask)
  expect(await problem({ tools: [] })).toContain('outside does not support it')
  dsh.agent.mode = 'read-only'
  expect(await problem()).toContain('read-only')
  expect(await problem({}, await open(at, { plugins: [outside], dryRun: true }))).toContain('dry run')
  expect([ask.mock.calls.length, run.mock.calls.length]).toEqual([0, 0])
  dsh.agent.mode = 'workspace-write'
  expect(await problem()).toBeUndefined()
  const start = dsh.logged('tool/start').at(-1)
  expect(start?.effects).toBe('other')

  const record = new CallTree(dsh.agent.session.read()).byId.get(start.call)
  const again = { name: 'subagent', args: record.call.args, earlier: { ...record, result: undefined } }
  const dispatcher = dsh.harness.service('tools').dispatcher(dsh.agent)
  expect((await dispatcher.call({ ...again, signal: new AbortController().signal })).status).toBe('unknown')
  expect(run).toHaveBeenCalledOnce()
  expect(await problem({ output_schema: count })).toContain('no output that fits')
})

test('agents in one process do not see the tools of one another', async () => {
  const tool = (name: string) => ({ name, description: '', input: {}, run: () => name })
  const code = await open(place(), { preset: 'code', tools: [tool('left')], script: obey })
  const standard = await open(place(), { preset: 'standard', tools: [tool('right')], script: obey })
  const tools = code.harness.service('tools')
  const other = await code.harness.service('agents').create(code.harness.service('sessions').create())
  tools.register(other.ctx, tool('private'))
  await Promise.all([code.agent.followup('hi'), standard.agent.followup('hi')])
  await other.followup(`do ${delegate({ prompt: 'hi' })}`)
  const offered = standard.requests[0].tools.map(({ name }) => name)
  expect(offered).toEqual(expect.arrayContaining(['right', 'subagent']))
  expect(offered).not.toContain('left')
  expect(code.requests[0].tools.map(({ name }) => name)).toEqual(['run_code'])
  const declared = code.requests.map(({ system }) => system.match(/(?<= )(left|right|private)(?=\()/g)?.join())
  expect(declared).toEqual(['left', 'left,private', 'left', 'left,private'])
})
