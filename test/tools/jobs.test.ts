import { expect, test } from 'vitest'
import { isAlive, place } from '../support/place.ts'
import { guarded } from '../support/policy.ts'

test('a job outlives its call, and gives each piece of output once', async () => {
  const here = place()
  const { value } = await guarded(here, { mode: 'full-access' })
  const { id } = await value('job_start', {
    command: 'echo one; until [ -e go ]; do sleep 0.02; done; echo two >&2; exit 4',
  })
  await expect
    .poll(() => value('job_output', { id }))
    .toEqual({ running: true, exitCode: null, stdout: 'one\n', stderr: '' })
  here.write('go', '')
  expect(await value('job_output', { id, waitMs: 50_000 })).toEqual({
    running: false,
    exitCode: 4,
    stdout: '',
    stderr: 'two\n',
  })
  await expect(value('job_output', { id: 'job-0' })).rejects.toThrow('no job "job-0"')
})

test.each(['job_kill', 'the end of the session'])('%s ends a job and its children', async (ending) => {
  const here = place()
  const { value, agent } = await guarded(here, { mode: 'full-access' })
  const { id } = await value('job_start', { command: 'sleep 100 & echo $! > pid; wait' })
  await expect.poll(() => here.read('pid')).toMatch(/\d\n/)
  expect(isAlive(Number(here.read('pid')))).toBe(true)
  if (ending === 'job_kill') expect((await value('job_kill', { id })).running).toBe(false)
  else await agent.dispose()
  await expect.poll(() => isAlive(Number(here.read('pid')))).toBe(false)
})

test('rules on commands apply to jobs', async () => {
  const { verdict } = await guarded(place(), { policy: { deny: [{ command: 'rm' }] } })
  expect(await verdict('job_start', { command: 'ls && rm x' })).toBe('deny')
})
