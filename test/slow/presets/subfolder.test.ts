import { expect, test } from 'vitest'
import { type Content, hasSandbox, place } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

const rules = (config: object) => JSON.stringify({ policy: { config } })
const tool = (name: string, result: string) => `import { defineTool, z } from 'dsh-code'
  export default defineTool({ name: '${name}', description: 'x', input: z.object({}), run: () => '${result}' })`
const write = (file_path: string) => ({ file_path, content: 'x' })

/** A repository, and the same place as seen from its folder `src`. */
function repository(files: Record<string, Content>) {
  const top = place({ '.git/HEAD': 'ref: refs/heads/main\n', 'src/a.txt': 'a', ...files })
  return { top, src: { ...top, cwd: `${top.cwd}/src` } }
}

test("the root's rules start from the root", async () => {
  const deny = [{ path: 'src/made.txt' }, { path: 'lib/*' }, { path: '*.db' }, { path: 'src/link' }]
  const { src } = repository({ '.dsh/config.yaml': rules({ deny }), 'src/link': { symlink: 'a.txt' } })
  const { verdict } = await guarded(src, { trust: true })
  for (const path of ['made.txt', '../lib/x', 'deep/x.db', '../x.db', 'link'])
    expect(await verdict('write', write(path)), path).toBe('deny')
  for (const path of ['src/made.txt', 'lib/x']) expect(await verdict('write', write(path)), path).toBe('allow')
})

test('a rule is not more specific for starting from the root', async () => {
  const { src } = repository({
    '.dsh/config.yaml': rules({ allow: [{ path: 'src/**' }] }),
    'src/.dsh/config.yaml': rules({ ask: [{ path: 'gen' }] }),
  })
  expect(await (await guarded(src, { trust: true })).verdict('write', write('gen/x'))).toBe('ask')
})

test("the root's secret patterns hold", async () => {
  const { src } = repository({ '.dsh/config.yaml': rules({ secrets: ['src/a.txt'] }) })
  expect(await (await guarded(src, { trust: true })).verdict('read', { file_path: 'a.txt' })).toBe('ask')
})

test("the root's tools load, and a nearer one of the same name wins", async () => {
  const { src } = repository({
    '.dsh/tools/one.ts': tool('one', 'root'),
    '.dsh/tools/two.ts': tool('two', 'root'),
    'src/.dsh/tools/two.ts': tool('two', 'src'),
  })
  const { run } = await guarded(src, { trust: true })
  expect((await run('return [await tools.one({}), await tools.two({})]')).value).toEqual(['root', 'src'])
})

test("the root's MCP servers start in the root", async () => {
  const server = { command: 'sh', args: ['-c', 'pwd > started'] }
  const { top, src } = repository({ '.mcp.json': JSON.stringify({ mcpServers: { server } }) })
  await (await guarded(src, { trust: true })).harness.service('mcp').status()
  expect(top.read('started')).toBe(`${top.cwd}\n`)
})

test('each folder needs its own trust, and one without it is named', async () => {
  const { top, src } = repository({
    '.dsh/config.yaml': 'agents: { config: { mode: full-access } }',
    'src/.dsh/config.yaml': '',
  })
  await top.dsh(['trust', 'src'])
  const below = await guarded(src)
  expect(below.agent.mode).toBe('workspace-write')
  expect(below.warnings).toEqual([expect.stringMatching(/Skipped \.\.\/\.dsh\/config\.yaml.*run dsh trust \.\.,/)])
  await top.dsh(['trust'])
  expect((await top.dsh(['trust', 'src', '--revoke'])).stderr).toContain(`${top.cwd} is still trusted`)
  const above = await guarded(src)
  expect(above.agent.mode).toBe('full-access')
  expect(above.warnings).toEqual([expect.stringContaining('Skipped .dsh/config.yaml: this workspace')])
})

test.each([
  ['a nested repository', { '.git/HEAD': '', 'src/.git/HEAD': '' }, 'workspace-write'],
  ['a worktree', { '.git/HEAD': '', 'src/.git': 'gitdir: ../.git/worktrees/src' }, 'workspace-write'],
  ['a folder outside any repository', { 'src/a.txt': '' }, 'workspace-write'],
  ['a folder whose .git is no repository', { '.git/HEAD': '', 'src/.git/other': '' }, 'read-only'],
])('the search upwards from %s', async (_, files, mode) => {
  const top = place({ '.dsh/config.yaml': 'agents: { config: { mode: read-only } }', ...files })
  expect((await guarded({ ...top, cwd: `${top.cwd}/src` }, { trust: true })).agent.mode).toBe(mode)
})

const linked = {
  '.dsh/config.yaml': { symlink: '../src/rules.yaml' },
  'src/rules.yaml': rules({ allow: [{ path: '**' }, { escalate: true }], deny: [{ path: 'data/private/*' }] }),
  'data/private/x': 'private',
}

test("file tools ask before they write the root's own files", async () => {
  const { verdict } = await guarded(repository(linked).src, { trust: true })
  for (const path of ['../.dsh/tools/x.ts', '../.mcp.json', 'rules.yaml'])
    expect(await verdict('write', write(path)), path).toBe('ask')
})

test.skipIf(!hasSandbox)("a command that is granted the root still meets the root's guards", async () => {
  const { top, src } = repository(linked)
  const { bash } = await guarded(src, { trust: true })
  const targets = ['../free', '../.dsh/x', '../.mcp.json', '../.git/hooks/x', 'rules.yaml']
  const command = `cat ../data/private/x; for f in ${targets.join(' ')}; do echo >> $f && echo $f; done`
  expect((await bash(command, { escalate: { reason: 'test', paths: ['..'] } })).stdout).toBe('../free\n')
  expect(top.tree()['.mcp.json']).toBeUndefined()
})

test("the sandbox's placeholder for .mcp.json is not read as a file", async () => {
  const here = place({ [`.mcp.json/.dsh-placeholder-${process.pid}-x/keep`]: '' })
  const { harness, warnings } = await guarded(here, { trust: true })
  expect([await harness.service('mcp').status(), warnings]).toEqual([[], []])
})
