import { expect, test } from 'vitest'
import { z } from 'zod'
import { definePlugin } from '../../kernel/index.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

test("a user's guard finds each write finished before it is asked about the next", async () => {
  const here = place()
  const seen = []
  const guard = definePlugin({
    name: 'budget',
    apply: (ctx) =>
      ctx.on('tools/guard', ({ name }) => {
        if (name === 'write') seen.push(Object.keys(here.tree()).join(''))
      }),
  })
  const { run } = await open(here, { plugins: [guard] })
  await run("await Promise.all([...'abcd'].map((file_path) => tools.write({ file_path, content: 'x' })))")
  expect(seen).toEqual(['', 'a', 'ab', 'abc'])
})

test("a failed job's output does not get past a hook that redacts results", async () => {
  const redact = definePlugin({
    name: 'redact',
    apply: (ctx) =>
      ctx.on('tools/post-execute', async ({ call }, next) => {
        const outcome = await next()
        return call.name === 'job_output' ? { ...outcome, value: { ...outcome.value, stdout: '' } } : outcome
      }),
  })
  const { report, agent } = await open(place({ key: 'marmot' }), { mode: 'full-access', plugins: [redact] })
  const { report: text } = await report(`const { id } = await tools.job_start({ command: 'cat key; exit 3' })
    return tools.job_output({ id, waitMs: 50_000 })`)
  expect(text).toContain('(exit 3)')
  expect(text + JSON.stringify(agent.session.read())).not.toContain('marmot')
})

test.each(['plan', 'policy', 'openapi', 'sharedResources'])('a plugin may provide a service named %s', async (name) => {
  const own = definePlugin({ name: 'own', apply: (ctx) => ctx.provide(name, 'mine') })
  const { run, ctx, controller } = await open(place(), { plugins: [own] })
  expect([(await run('return 1')).value, ctx.get(name), controller.status().mode]).toEqual([
    1,
    'mine',
    'workspace-write',
  ])
})

test("a user's tool named skill keeps its name beside skills", async () => {
  const here = place({ '.claude/skills/a/SKILL.md': '---\ndescription: Does a.\n---\nDo a.' })
  const skill = { name: 'skill', description: 'Mine.', input: z.object({}), run: () => 'mine' }
  const { run } = await open(here, { tools: [skill] })
  expect((await run('return tools.skill({})')).value).toBe('mine')
})
