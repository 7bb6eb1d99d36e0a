import { expect, test } from 'vitest'
import { fullName } from '../../../base/calls.ts'
import { builtinToolNames } from '../../../tools/policy/unmatched.ts'
import { open } from '../../support/harness.ts'
import { place } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

const naming = (...tools: string[]) => tools.map((tool) => ({ tool }))

test('deny and ask rules ignore letter case, and allow rules do not', async () => {
  const policy = {
    deny: [{ tool: 'Write' }, { tool: 'RE*', path: 'Private' }],
    ask: naming('GLOB'),
    allow: naming('Read'),
  }
  const { verdict, value } = await guarded(place({ 'private/a.txt': 'word' }), { policy })
  expect(await verdict('write', { file_path: 'a.txt', content: '' })).toBe('deny')
  expect(await verdict('read', { file_path: 'private/a.txt' })).toBe('deny')
  expect(await value('grep', { pattern: 'word' })).toEqual({ matches: [] })
  expect(await verdict('glob', { pattern: '*' })).toBe('ask')
  expect(await verdict('read', { file_path: '../outside' })).toBe('ask')
})

test("a command in Claude Code's form, or of several commands, is reported", async () => {
  const deny = ['git push:*', 'make; make install', 'npm run deploy:*', 'git push'].map((command) => ({ command }))
  const { run, warnings } = await guarded(place(), { policy: { deny } })
  await run('return 1')
  expect(warnings).toEqual([expect.stringMatching(/write: git push$/), expect.stringContaining('a rule for each')])
})

test('a rule that matches no tool is reported once, with the nearest name', async () => {
  const { run, warnings } = await guarded(place(), { policy: { deny: naming('wirte', 'Bash'), allow: naming('Read') } })
  await run('return 1')
  await run('return 2')
  expect(warnings).toEqual([
    expect.stringMatching(/deny rule { tool: "wirte" } matches no tool.*nearest is write\./),
    expect.stringMatching(/allow rule { tool: "Read" } matches no tool.*nearest is read\./),
  ])
})

test('a rule that names a tool as a program does is pointed to that tool', async () => {
  const { run, warnings } = await guarded(place(), { policy: { deny: naming('tools.write') } })
  await run('return 1')
  expect(warnings).toEqual([expect.stringMatching(/nearest is write\./)])
})

test('a path that is anchored as in .gitignore is reported, with a form that works', async () => {
  const here = place({ 'ledgers/a.txt': '', 'usr/a.txt': '' })
  const deny = [{ path: '/ledgers/*.txt' }, { path: '/usr' }, { path: '/not-anywhere' }]
  const { run, warnings } = await guarded(here, { policy: { deny } })
  await run('return 1')
  expect(warnings).toEqual([expect.stringContaining('write path: "./ledgers/*.txt"')])
  const mended = await guarded(here, { policy: { deny: [{ path: './ledgers/*.txt' }] } })
  expect(await mended.verdict('read', { file_path: 'ledgers/a.txt' })).toBe('deny')
})

test('tools that load late, or are not listed, raise no false alarm', async () => {
  const here = place({
    '../home/mcp.json': JSON.stringify({ mcpServers: { github: { command: 'x', disabled: true } } }),
    '../home/tools/own.ts': `import { defineTool, z } from 'dsh-code'
      export default defineTool({ name: 'own', description: 'x', input: z.object({}), run: () => 1 })`,
  })
  const deny = naming('own', 'job_*', 'plugin_write', 'github.merge', '*.delete_*', 'github', 'gihtub.*')
  const { run, warnings } = await guarded(here, { policy: { deny } })
  await run('return 1')
  expect(warnings).toEqual([
    expect.stringMatching(/"github" .*nearest is github\.\*/),
    expect.stringMatching(/"gihtub\.\*" .*nearest is github\.\*/),
  ])
})

test.each(['creator', 'minimal'])('every tool of preset %s is known as built in', async (preset) => {
  const { harness, agent } = await open(place(), { preset, plan: true })
  await harness.service('tools').refresh(agent)
  const names = harness.service('tools').list(agent).map(fullName)
  expect(names.filter((name) => !builtinToolNames.includes(name))).toEqual(['run_code'])
})

test('doctor names unmatched rules and unused files, and leaves no session', async () => {
  const here = place({
    '../home/config.yaml': 'policy: { config: { ask: [{ tool: wirte }] } }',
    '.dsh/config.toml': '',
  })
  expect(await here.json(['doctor'])).toEqual(
    expect.arrayContaining([
      { name: 'rules', status: 'warning', text: expect.stringMatching(/wirte.*write/) },
      { name: 'files', status: 'warning', text: expect.stringContaining('.dsh/config.toml is not used') },
    ]),
  )
  expect(await here.json(['sessions'])).toEqual([])
})
