import { rmSync, symlinkSync } from 'node:fs'
import { spawn } from '@lydell/node-pty'
import { expect, onTestFinished, test } from 'vitest'
import { definePlugin } from '../../../kernel/index.ts'
import { open } from '../../support/harness.ts'
import { cli, place } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

const write = (name: string) => `await tools.write({ file_path: '../${name}', content: 'new' })`

test('once covers one call, and the question has the line and a diff', async () => {
  const here = place({ '../a': 'old' })
  const { run, questions, logged } = await guarded(here, {
    answers: [{ kind: 'once' }, { kind: 'no', reason: 'Enough.' }],
  })
  const { error } = await run(`${write('a')}\n${write('a')}`)
  expect(questions[0]).toMatchObject({ source: write('a'), diff: expect.stringMatching(/-old.*\+new/s) })
  expect(error).toMatchObject({ line: 2, message: expect.stringContaining('The user said no: Enough.') })
  expect(logged('approval/answered').map(({ answer }) => answer.kind)).toEqual(['once', 'no'])
  expect(logged('tool/start')[1]?.decision.by).toBe('user (once)')
  expect(logged('tool/result')[1]?.decision?.by).toBe('user')
})

test('an answer for the program covers that tool until the program ends', async () => {
  const { run, questions } = await guarded(place(), { answers: [{ kind: 'program' }] })
  expect((await run(`${write('a')}\n${write('b')}\nawait tools.read({ file_path: '../a' })`)).error?.line).toBe(3)
  expect((await run(write('c'))).ok).toBe(false)
  expect(questions.map(({ call }) => call.name)).toEqual(['write', 'read', 'write'])
})

test('always lasts across sessions, for that whole command in that workspace', async () => {
  const here = place({ 'old.txt': '', 'sub/a': '' })
  const policy = { ask: [{ tool: 'bash' }] }
  await (await guarded(here, { policy, answers: [{ kind: 'always' }] })).bash('ls && rm old.txt')
  expect(here.read('old.txt')).toBeNull()
  const { verdict } = await guarded(here)
  expect(await verdict('bash', { command: 'ls && rm old.txt' })).toBe('allow')
  expect(await verdict('bash', { command: 'rm new.txt' })).toBe('ask')
  expect(await verdict('bash', { command: 'ls && rm old.txt', escalate: { reason: 'r' } })).toBe('ask')
  const other = await guarded({ ...here, cwd: `${here.cwd}/sub` })
  expect(await other.verdict('bash', { command: 'ls && rm old.txt' })).toBe('ask')
})

test.each([
  ['read', { file_path: '.env' }],
  ['write', { file_path: '../app (old)/[id].txt', content: '' }],
  ['write', { file_path: '.dsh/tools/a.txt', content: '' }],
  ['bash', { command: 'echo push "a b" | wc -l' }],
  ['bash', { command: 'ls', escalate: { reason: 'r', network: true } }],
])('with nobody to ask, the rules in the denial allow %s %j', async (name, args) => {
  const here = place()
  const ask = [{ command: 'echo' }]
  const { error } = await (await guarded(here, { policy: { ask } })).call(name, args)
  expect(error.message).toContain('nobody to ask. To allow it, use --mode full-access')
  const allow = error.message.split('policy.config.allow: ')[1].split(' and ')
  expect(allow).not.toContain('{ tool: "bash", escalate: true }')
  here.write('../home/config.yaml', `policy: { config: { ask: ${JSON.stringify(ask)}, allow: [${allow}] } }`)
  expect(await (await guarded(here)).verdict(name, args)).toBe('allow')
})

test('the denial does not offer an allow rule that an equal ask rule would beat', async () => {
  const { call } = await guarded(place(), { policy: { ask: [{ tool: 'bash', command: 'ls' }] } })
  expect((await call('bash', { command: 'ls' })).error.message).toContain('remove that rule')
})

test('an approval does not follow a link that changed during the question', async () => {
  const here = place({ link: { symlink: '../a' } })
  const swap = definePlugin({
    name: 'swap',
    apply: (ctx) =>
      void ctx.on('approval/ask', async () => {
        rmSync(`${here.cwd}/link`)
        symlinkSync('../b', `${here.cwd}/link`)
        return { kind: 'once' }
      }),
  })
  const { error } = await (await open(here, { plugins: [swap] })).run(
    `await tools.write({ file_path: 'link', content: '' })`,
  )
  expect([error?.message, here.read('../b')]).toEqual([expect.stringContaining('changed'), null])
})

test('all four answers at a terminal, where a word that only starts like one is no answer', async () => {
  const lines = [write('no'), write('once'), write('always'), write('always'), write('p1'), write('p2')]
  const here = place({
    'p.ts': [`try { ${lines[0]} } catch (e) { console.log(String(e)) }`, ...lines.slice(1)].join('\n'),
  })
  const terminal = spawn(process.execPath, [cli, 'run', 'p.ts'], { cwd: here.cwd, env: here.env(), cols: 200 })
  onTestFinished(() => terminal.kill())
  let screen = ''
  terminal.onData((text) => {
    screen += text
  })
  const exited = new Promise((resolve) => terminal.onExit(({ exitCode }) => resolve(exitCode)))
  for (const [index, answer] of ['abort', 'please stop', 'n not there', 'Yes', 'a', 'p'].entries()) {
    await expect.poll(() => screen.split('[n] no > ').length).toBe(index + 2)
    terminal.write(`${answer}\r`)
  }
  expect(await exited).toBe(0)
  for (const text of [
    `line 2: ${write('once')}`,
    '{"file_path":"../once","content":"new"}',
    '+new',
    'said no: not there',
  ])
    expect(screen).toContain(text)
  expect(['no', 'once', 'always', 'p1', 'p2'].map((name) => here.read(`../${name}`))).toEqual([
    null,
    'new',
    'new',
    'new',
    'new',
  ])
})
