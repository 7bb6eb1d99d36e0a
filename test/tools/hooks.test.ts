// Plugins may be plain JavaScript, so a hook can answer anything. No answer that dsh does not understand lets a call run.
import { expect, test } from 'vitest'
import { definePlugin } from '../../kernel/index.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const listening = (event, listener, name = 'mine') => definePlugin({ name, apply: (ctx) => ctx.on(event, listener) })
const write = (path) => `await tools.write({ file_path: ${JSON.stringify(path)}, content: 'x' })`

test.each([[{ kind: 'deny' }], [{ kind: 'allow' }], [{ kind: 'Once' }], [{}], [true], [false], ['once']])(
  'an approval answered with %j denies, and the user is told why',
  async (answer) => {
    const here = place()
    const { run, logged, warnings } = await open(here, { plugins: [listening('approval/ask', async () => answer)] })
    expect((await run(write('../outside.txt'))).ok).toBe(false)
    expect(here.read('../outside.txt')).toBeNull()
    expect(logged('tool/result')[0]).toMatchObject({ status: 'denied', decision: { kind: 'deny', by: 'hook' } })
    expect(warnings.join()).toMatch(/Plugin mine answered approval\/ask.*once, program, always or no/)
  },
)

test('an approval hook that throws denies', async () => {
  const here = place()
  const broken = listening('approval/ask', () => Promise.reject(new Error('The dialog broke.')))
  const { run, logged } = await open(here, { plugins: [broken] })
  expect((await run(write('../outside.txt'))).error?.message).toContain('The dialog broke.')
  expect(logged('tool/result')[0].status).toBe('denied')
})

test.each([[{ kind: 'Deny' }], [{ deny: true }], [undefined], ['deny'], [{ kind: 'allow', arg: {} }]])(
  'a pre-execute answer of %j denies, even where the user would have allowed the call',
  async (answer) => {
    const here = place()
    const hook = listening('tools/pre-execute', (call, next) => (call.name === 'write' ? answer : next()))
    const user = listening('approval/ask', async () => ({ kind: 'once' }), 'user')
    const { run } = await open(here, { plugins: [hook, user] })
    expect((await run(write('../outside.txt'))).error?.message).toMatch(/denied.*lugin mine/)
    expect(here.read('../outside.txt')).toBeNull()
  },
)

test.each([[false], [null], ['']])('a guard that answers %j does not silence the guards after it', async (answer) => {
  const here = place()
  const strict = listening('tools/guard', ({ name }) => (name === 'write' ? 'Not today.' : undefined), 'strict')
  const { run } = await open(here, { plugins: [listening('tools/guard', () => answer), strict] })
  expect((await run(write('a.txt'))).error?.message).toContain('Not today.')
  expect(here.read('a.txt')).toBeNull()
})

test('a guard that answers false is told that false does not deny', async () => {
  const { run, warnings } = await open(place(), { plugins: [listening('tools/guard', () => false, 'unsure')] })
  await run(write('a.txt'))
  expect(warnings).toEqual([expect.stringMatching(/unsure answered tools\/guard with false/)])
})

test.each([[true], [{ kind: 'allow' }]])('a guard that answers %j denies', async (answer) => {
  const here = place()
  const guard = listening('tools/guard', ({ name }) => (name === 'write' ? answer : undefined))
  const { run } = await open(here, { plugins: [guard] })
  expect((await run(write('a.txt'))).error?.message).toContain('Expected a reason as text')
  expect(here.read('a.txt')).toBeNull()
})

test.each([[{ status: 'blocked' }], [{ status: 'denied' }], [{ error: 'Withheld.' }], [{ valeu: 'masked' }]])(
  'a result that post-execute marks with %j reaches neither the program nor the log',
  async (mark) => {
    const hook = listening('tools/post-execute', async ({ call }, next) => ({
      ...(await next()),
      ...(call.name === 'read' && mark),
    }))
    const { run, logged } = await open(place({ 'a.txt': 'marmot' }), { plugins: [hook] })
    const outcome = await run('return await tools.read({ file_path: "a.txt" })')
    expect(outcome.ok).toBe(false)
    expect(JSON.stringify([outcome, logged('tool/result')])).not.toContain('marmot')
  },
)

test('a listener that does not hide a file does not silence one that does', async () => {
  const hiding = listening('fs/hidden', (_, path) => path.endsWith('private.txt') || undefined, 'hiding')
  const here = place({ 'private.txt': 'marmot', 'public.txt': 'marmot' })
  const { run } = await open(here, { plugins: [listening('fs/hidden', () => false), hiding] })
  const { value } = await run('return (await tools.grep({ pattern: "marmot" })).matches.map((m) => m.path)')
  expect(value).toEqual(['public.txt'])
})

test.each([[{ stop: true }], [{ stop: { reason: 'blocked' } }], [{ reject: true }], [{ input: ['text'] }], [false]])(
  'a pre-step answer of %j ends the turn before any request',
  async (answer) => {
    const { agent, requests } = await open(place(), {
      script: ['Hello.'],
      plugins: [listening('agent/pre-step', async () => answer)],
    })
    expect(await agent.followup('Hi')).toMatchObject({ reason: 'error', code: 'hook-invalid' })
    expect(requests).toEqual([])
  },
)

test('a turn-stopping answer that is not input fails that turn alone', async () => {
  const answers = ['Go on.']
  const { agent } = await open(place(), {
    script: ['One.', 'Two.'],
    plugins: [listening('agent/turn-stopping', () => answers.pop())],
  })
  expect(await agent.followup('First')).toMatchObject({ reason: 'error', code: 'hook-invalid' })
  expect(await agent.followup('Second')).toMatchObject({ reason: 'done', text: 'Two.' })
})

test('a program that runs unchecked is announced to the user, the model and the log', async () => {
  const here = place({ '../home/config.yaml': 'code-runtime: { config: { check: false } }' })
  const { report, warnings, logged, close } = await open(here, { ownRuntime: true })
  expect((await report('return 1')).report).toMatch(/not checked, because the check is turned off/)
  expect(warnings).toEqual([expect.stringContaining('not checked')])
  expect(logged('program/unchecked')).toEqual([{ call: 1, reason: expect.stringContaining('turned off') }])
  await close()
  expect((await here.dsh(['audit'])).stdout).toContain('It was not checked')
})
