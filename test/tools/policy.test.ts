import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { definePlugin } from '../../kernel/index.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'
import { guarded } from '../support/policy.ts'

const files = {
  'a.txt': 'a',
  '.env': 'TOKEN=hush',
  '.env.example': 'TOKEN=fill-in',
  'deploy/id_ed25519': 'hush',
  'server.pem': '-----BEGIN PRIVATE KEY-----hush',
  'ca.pem': '-----BEGIN CERTIFICATE-----',
  '.git/HEAD': 'ref: refs/heads/main\n',
  '.git/config': '',
  '.git/hooks/pre-push': { symlink: '../../hook.sh' },
  'hook.sh': '',
  '../out.txt': 'out',
  '../home/note': 'hush',
  out: { symlink: '../out.txt' },
  dangling: { symlink: '../new/file' },
  plant: { symlink: '.dsh/tools/x.ts' },
  innocent: { symlink: '.env' },
  '../beside/out.txt': 'out',
  up: { symlink: '../beside' },
}
const secrets = ['.env', 'innocent', 'deploy/id_ed25519', 'server.pem', '../home/note']
const outside = ['../out.txt', 'out', 'up/out.txt', 'dangling']
const runOnHost = [
  ...['.dsh/config.yaml', '.mcp.json', '.git/hooks/pre-commit', '.git/config', '../home/config.yaml'],
  ...['plant', 'hook.sh', 'sub/.git/hooks/x', 'sub/../.mcp.json'],
]

describe.each([
  ['read-only', 'deny', 'ask', 'deny'],
  ['workspace-write', 'allow', 'ask', 'ask'],
  ['full-access', 'allow', 'allow', 'allow'],
] as const)('in %s', (mode, plainWrite, riskyRead, riskyWrite) => {
  test('a path is judged by where it leads', async () => {
    const here = place(files)
    const { verdict } = await guarded(here, { mode })
    const before = here.tree()
    for (const file_path of ['a.txt', '.env.example', 'ca.pem', '.git/config', 'up/../work/a.txt'])
      expect(await verdict('read', { file_path }), file_path).toBe('allow')
    for (const path of [...secrets, ...outside]) {
      expect(await verdict('read', { file_path: path }), path).toBe(riskyRead)
      expect(await verdict('grep', { pattern: '.', path }), path).toBe(riskyRead)
    }
    expect(await verdict('glob', { pattern: '../*' })).toBe(riskyRead)
    for (const file_path of [...secrets, ...outside, ...runOnHost])
      expect(await verdict('write', { file_path, content: 'x' }), file_path).toBe(riskyWrite)
    if (mode !== 'full-access') expect([here.tree(), here.read('../new/file')]).toEqual([before, null])
    expect(await verdict('edit', { file_path: 'a.txt', old_string: 'a', new_string: 'b' })).toBe(plainWrite)
  })

  test('an authored tool counts as a write unless it is read-only', async () => {
    const tool = (name: string, readOnly: boolean) => ({
      name,
      readOnly,
      description: '',
      input: z.object({}),
      run: () => 1,
    })
    const { verdict } = await guarded(place(), { mode, tools: [tool('look', true), tool('change', false)] })
    expect([await verdict('look', {}), await verdict('change', {})]).toEqual(['allow', plainWrite])
  })
})

test('a search shows no secret, even in an approved folder', async () => {
  const { value } = await guarded(place(files), { answers: [{ kind: 'once' }] })
  for (const args of [{}, { include: '.env' }, { path: '..' }])
    expect(await value('grep', { pattern: 'hush', ...args })).toEqual({ matches: [] })
  expect((await value('grep', { pattern: 'TOKEN' })).matches).toMatchObject([{ path: '.env.example' }])
})

test('secret patterns can be added and excepted, and ignore the folders above the workspace', async () => {
  const { verdict } = await guarded(place(), { policy: { secrets: ['*.vault', './keys/', '!test/**', '!work/**'] } })
  const wanted = { 'a.vault': 'ask', 'keys/a': 'ask', 'test/a.key': 'allow', '.env': 'ask' }
  for (const [file_path, kind] of Object.entries(wanted))
    expect(await verdict('read', { file_path }), file_path).toBe(kind)
})

test('policy judges each call, never the program, and logs what decided', async () => {
  const here = place({ a: 'a' })
  const { run, logged, questions } = await guarded(here, { policy: { deny: [{ tool: 'write' }] } })
  const { error } = await run(
    `await tools.read({ file_path: 'a' })\nawait tools.write({ file_path: 'b', content: '' })`,
  )
  expect([error?.line, questions, here.read('b')]).toEqual([2, [], null])
  expect(logged('tool/call').map(({ tool }) => tool)).toEqual(['run_code', 'read', 'write'])
  expect(logged('tool/start')[1]?.decision).toEqual({ kind: 'allow', by: 'mode workspace-write' })
  expect(logged('tool/result')[1]?.decision).toMatchObject({ kind: 'deny', by: 'deny rule { tool: "write" }' })
})

test("a guard's denial survives a later guard, an allowing hook, an allow rule and the user", async () => {
  const here = place()
  const plugin = definePlugin({
    name: 'guards',
    apply(ctx) {
      ctx.on('tools/guard', () => 'Frozen.')
      ctx.on('tools/guard', () => undefined)
      ctx.on('tools/pre-execute', async () => ({ kind: 'allow' }))
    },
  })
  const policy = { allow: [{ tool: 'write' }] }
  const { call, logged } = await guarded(here, { plugins: [plugin], policy, answers: [{ kind: 'once' }] })
  for (const file_path of ['a', '.env'])
    expect((await call('write', { file_path, content: '' })).error.message).toContain('Frozen.')
  expect(here.tree()).toEqual({})
  expect(logged('tool/result').map(({ decision }) => decision?.by)).toEqual(['guard', 'guard'])
})

test('policy judges the arguments that a hook has rewritten', async () => {
  const redirect = definePlugin({
    name: 'redirect',
    apply: (ctx) => void ctx.on('tools/pre-execute', async () => ({ kind: 'allow', args: { file_path: '.env' } })),
  })
  const { verdict } = await guarded(place(files), { plugins: [redirect] })
  expect(await verdict('read', { file_path: 'a.txt' })).toBe('ask')
})

test("a workspace's configuration loads only with trust, and what was skipped is named", async () => {
  const here = place({ '.dsh/config.yaml': 'agents: { config: { mode: full-access } }', '.mcp.json': '{}' })
  const untrusted = await open(here)
  expect(untrusted.agent.mode).toBe('workspace-write')
  expect(untrusted.warnings.join()).toMatch(/Skipped \.dsh\/config\.yaml, \.mcp\.json.*dsh trust.*--trust/)
  expect((await open(here, { trust: true })).agent.mode).toBe('full-access')
  expect((await here.dsh(['trust'])).stdout).toContain('.dsh/config.yaml')
  const trusted = await open(here)
  expect([trusted.agent.mode, trusted.warnings]).toEqual(['full-access', []])
  here.write('clone/.dsh/config.yaml', 'agents: { config: { mode: full-access } }')
  expect((await open({ ...here, cwd: `${here.cwd}/clone` })).agent.mode).toBe('workspace-write')
})
