import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { open } from '../support/harness.ts'
import { hasSandbox, place } from '../support/place.ts'
import { guarded } from '../support/policy.ts'

const write = { file_path: 'a.txt', content: 'x' }

async function namesOf({ harness, agent }: Awaited<ReturnType<typeof open>>) {
  await harness.service('tools').refresh(agent)
  return harness
    .service('tools')
    .list(agent)
    .map(({ name }) => name)
}

test('todo_write works in read-only mode, and ask_user is there only while someone listens', async () => {
  const dsh = await guarded(place(), { mode: 'read-only' })
  const todos = ['completed', 'pending'].map((status) => ({ content: 'Step', status }))
  expect(await dsh.value('todo_write', { todos })).toEqual({ remaining: 1 })
  await expect(dsh.value('todo_write', { todos: [{ content: 'Step', status: 'soon' }] })).rejects.toThrow('status')
  expect(await namesOf(dsh)).not.toContain('ask_user')
  const leave = dsh.ctx.on('user/ask', async ({ options }) => options?.[1])
  expect(await namesOf(dsh)).toContain('ask_user')
  expect(await dsh.value('ask_user', { question: 'Which?', options: ['a', 'b'] })).toEqual({ answer: 'b' })
  await expect(dsh.value('ask_user', { question: 'Why?' })).rejects.toThrow('no answer')
  await leave()
  expect(await namesOf(dsh)).not.toContain('ask_user')
})

test('plan mode is read-only, in full-access and after a resume too, until the user approves', async () => {
  const here = place()
  const plan = { tool: 'exit_plan_mode', args: { plan: 'Write a.txt.' } }
  const options = { mode: 'full-access', preset: 'standard' } as const
  const first = await open(here, { ...options, plan: true, script: [plan, 'The plan.'] })
  await first.agent.followup('Go.')
  expect(first.logged('request/system')[0]?.text).toMatch(/The mode is read-only.*Plan mode is on/s)
  expect(first.logged('tool/message')[0]?.text).toContain('nobody to approve')
  await first.close()

  const dsh = await guarded(here, {
    ...options,
    session: first.id,
    policy: { allow: [{ tool: 'exit_plan_mode' }, { tool: 'write' }] },
    answers: [{ kind: 'no', reason: 'Add a test.' }, { kind: 'always' }],
    script: [{ tool: 'write', args: write }, 'I could not.', plan, plan, { tool: 'write', args: write }, 'Done.'],
  })
  await expect(dsh.value('write', write)).rejects.toThrow('plan mode is read-only')
  expect(await dsh.value('glob', { pattern: '*' })).toEqual({ paths: [] })
  if (hasSandbox) expect((await dsh.bash('touch a.txt')).exitCode).not.toBe(0)
  await dsh.value('subagent', { prompt: 'Write it.' })
  expect(JSON.stringify(dsh.requests[1])).toContain('write was denied')
  expect(JSON.stringify(dsh.requests[1])).not.toContain('exit_plan_mode')
  expect(existsSync(join(here.cwd, 'a.txt'))).toBe(false)

  await dsh.agent.followup('Go on.')
  expect(dsh.logged('tool/message')[1]?.text).toContain('Add a test.')
  expect(dsh.questions.map(({ lasting }) => lasting)).toEqual([[], []])
  expect(existsSync(join(here.cwd, 'a.txt'))).toBe(true)
  expect(existsSync(join(here.home, 'approvals.json'))).toBe(false)
  expect(dsh.agent.mode).toBe('full-access')
  expect(dsh.logged('plan/mode')).toEqual([{ on: true }, { on: false }])
  expect(await namesOf(dsh)).not.toContain('exit_plan_mode')
})

test('/plan turns it on and off, and a mode chosen meanwhile waits', async () => {
  const dsh = await guarded(place(), { profile: 'terminal' })
  const commands = dsh.harness.service('commands').list()
  const plan = (args: string) =>
    commands.find(({ name }) => name === 'plan')?.run(args, { agent: dsh.agent, signal: new AbortController().signal })
  await plan('')
  dsh.agent.mode = 'full-access'
  expect(await dsh.verdict('write', write)).toBe('deny')
  expect(await plan('off')).toEqual({ text: 'Plan mode is off. The mode is full-access.' })
  expect(await dsh.verdict('write', write)).toBe('allow')
})
