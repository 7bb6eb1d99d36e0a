import { expect, onTestFinished, test, vi } from 'vitest'
import { Backend } from '../../../app/web/backend.ts'
import { chatServer } from '../../support/chat-server.ts'
import { place } from '../../support/place.ts'

async function started(script, idleMs?: number) {
  const here = place()
  const model = await chatServer(script)
  vi.stubEnv('DEEPSEEK_API_KEY', model.env.DEEPSEEK_API_KEY)
  const backend = await Backend.start({ cwd: here.cwd, home: here.home, baseUrl: model.url }, idleMs)
  onTestFinished(() => backend.pool.close())
  return { here, backend, pool: backend.pool }
}

test('a session that was closed for being idle comes back in the mode that was chosen', async () => {
  const code = "await tools.write({ file_path: 'a.txt', content: 'x' })"
  const { here, backend, pool } = await started(['Hello.', { code }, 'It was denied.'], 0)
  const id = await backend.create({ mode: 'read-only' })
  const before = await pool.get(id)
  await before.ask({ text: 'Hello' })
  await expect.poll(() => pool.isIdle(id)).toBe(false)
  expect(backend.status(id).mode).toBe('read-only')
  const after = await pool.get(id)
  expect(after).not.toBe(before)
  expect((await after.ask({ text: 'Write' })).text).toBe('It was denied.')
  expect(here.tree()).toEqual({})
})

test('sessions share one code runtime, and each has its own questions', async () => {
  const { here, backend, pool } = await started([])
  const [a, b] = [await pool.get(await backend.create({})), await pool.get(await backend.create({}))]
  expect(a.harness.service('codeRuntime')).toBe(b.harness.service('codeRuntime'))
  const writeOutside = (name: string) => ({ code: `await tools.write({ file_path: '../${name}', content: 'x' })` })
  const [first, second] = [a.run(writeOutside('a')), b.run(writeOutside('b'))]
  await expect.poll(() => [a, b].map((session) => session.status().questions.length)).toEqual([1, 1])
  b.answer(b.status().questions[0].id, { kind: 'once' })
  expect((await second).outcome.ok).toBe(true)
  await b.close()
  a.answer(a.status().questions[0].id, { kind: 'no' })
  expect((await first).outcome.error.message).toContain('The user said no')
  expect([here.read('../a'), here.read('../b')]).toEqual([null, 'x'])
})
