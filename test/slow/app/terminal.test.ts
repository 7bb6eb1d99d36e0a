import { expect, test } from 'vitest'
import { chatServer } from '../../support/chat-server.ts'
import { place } from '../../support/place.ts'
import { launch } from '../../support/pty.ts'

const code = `await tools.write({ file_path: 'a.txt', content: '新しい\\n' })
for (let i = 0; i < 40; i++) await tools.read({ file_path: 'a.txt' })`

test('a task with an approval, a steer, an inspection and an undo', async () => {
  const at = place({ 'a.txt': 'old\n', 'sub/my notes.md': '' })
  let release = () => {}
  const typed = new Promise<void>((resolve) => {
    release = resolve
  })
  const server = await chatServer([
    () =>
      typed.then(() => ({
        code: `await tools.bash({ command: 'true', escalate: { reason: 'a test', network: true } })\n${code}`,
      })),
    'All **done** \x1b]0;title\x07',
    () => new Promise(() => {}),
    'Taken up again',
    'Pasted',
  ])
  const { type, shows, output, exited } = launch(at, server.flags, server.env)
  await shows('workspace-write')
  type('change @notes')
  await shows('sub/my notes.md')
  type('\t\r')
  await shows('Working')

  // A "y" that was begun before the question is a message, and no answer.
  type('y')
  await shows(' y')
  release()
  await shows('Approve bash?')
  type('\r')
  await shows('Steering: y')
  type('be brief\r')
  await shows('Steering: be brief')
  expect(at.read('a.txt')).toBe('old\n')
  type('y\r')
  for (const text of ['+新しい', '40 read ok', 'All done \\x1b]0;title\\x07', '2.0k tokens']) await shows(text)
  expect(at.read('a.txt')).toBe('新しい\n')
  const sent = server.requests[1].messages.map(({ content }) => content).join('\n')
  for (const text of ['change @"sub/my notes.md"', 'be brief']) expect(sent).toContain(text)

  expect(output()).not.toContain('thought 2')
  type('\x0f')
  await shows('thought 2')
  type('/audit 1\r')
  await shows('Step 1 of 42: bash')
  type('/audit --all\r')
  await shows('#20 read')
  type('/undo\r')
  await shows('Undo these changes?')
  type('\r')
  await shows('1 file restored')
  expect(at.read('a.txt')).toBe('old\n')

  type('wait\r')
  await expect.poll(() => server.requests.length).toBe(3)
  type('later\t')
  await shows('Queued: later')
  type('\x1b')
  await shows('cancelled')
  type('\x01/mode \r')
  await shows('Unknown mode later')
  type('\x04')
  expect(await exited).toMatchObject({ exitCode: 0 })
  await shows('dsh --resume ')
  expect(output()).not.toContain('\x1b]0;title')
  for (const colour of [31, 32, 33, 36]) expect(output()).not.toContain(`\x1b[${colour}m`)

  const next = launch(at, [...server.flags, '--continue'], server.env)
  for (const text of ['40 read ok', 'Taken up again']) await next.shows(text)
  next.type('/fork\r')
  await next.shows('a fork of')
  next.pty.resize(30, 40)
  await next.shows(`\n${'─'.repeat(30)}\x1b`)
  next.type('\x1b[A\x05\x1b[200~ one\ntwo\x1b[201~\r')
  await next.shows('Pasted')
  expect(server.requests[4].messages.at(-1)?.content).toBe('wait one\ntwo')
  next.type('\x03\x03')
  expect(await next.exited).toMatchObject({ exitCode: 130 })
})

test('starts without a key, keeps the message, and restores the terminal on SIGTERM', async () => {
  const { pty, type, shows, exited } = launch(place(), [], { DEEPSEEK_API_KEY: '' })
  await shows('DEEPSEEK_API_KEY')
  type('hello\r')
  await shows(' hello')
  pty.kill('SIGTERM')
  expect(await exited).toMatchObject({ exitCode: 143 })
  for (const sequence of ['\x1b[?25h', '\x1b[?2004l']) await shows(sequence)
})
