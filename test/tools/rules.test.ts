import { expect, test } from 'vitest'
import { type Rules, ruling } from '../../tools/policy/rules.ts'
import { place } from '../support/place.ts'
import { guarded } from '../support/policy.ts'

const commands = (...names: string[]) => names.map((command) => ({ command }))
const rules: Rules = { allow: commands('ls', 'wc', 'git'), ask: commands('git push'), deny: commands('rm -rf') }

test.each([
  ['ls | wc -l', 'allow'],
  ['ls -a 2>&1 >/dev/null; (git status)', 'allow'],
  ['ls "a && rm -rf x"', 'allow'],
  ['ls && rm x', undefined],
  ['ls\nrm x', undefined],
  ['ls $(rm x)', undefined],
  ['ls <(rm x)', undefined],
  ['wc <<END\n`rm x`\nEND', undefined],
  ['lsof', undefined],
  ['./ls', undefined],
  ['ls > file', undefined],
  ['PATH=. ls', undefined],
  ['for PATH in .; do ls; done', undefined],
  ['((PATH=1)); ls', undefined],
  ['ls "', undefined],
  ['ls && git push', 'ask'],
  ['git -C sub push origin', 'ask'],
  ['git push; /bin/rm -rf x', 'deny'],
  ['env A=1 rm -rf x', 'deny'],
  ['sh -c "ls; rm -rf x"', 'deny'],
  ['$tool x', 'deny'],
  ['RM -rf x', 'deny'],
  ['Git PUSH', 'ask'],
  ['rm -RF x', undefined],
  ['LS', undefined],
])('%j gets %s', async (command, kind) => {
  const subject = {
    tool: 'bash',
    root: '/',
    paths: [],
    command,
    escalates: false,
    sensitive: false,
    sensitiveByName: false,
  }
  expect((await ruling(rules, subject))?.kind).toBe(kind)
})

test('a deny rule wins; otherwise the most specific rule does', async () => {
  const policy = {
    ask: [{ tool: 'write' }],
    allow: [{ tool: 'write', path: 'src' }, { path: 'src/gen/a.lock' }],
    deny: [{ path: '*.lock' }],
  }
  const here = place({ 'src/link': { symlink: '../b' }, alias: { symlink: 'x.lock' } })
  const { verdict } = await guarded(here, { policy })
  const wanted = { a: 'ask', 'src/a': 'allow', 'src/link': 'ask', 'src/gen/a.lock': 'deny', alias: 'deny' }
  for (const [file_path, kind] of Object.entries(wanted))
    expect(await verdict('write', { file_path, content: '' }), file_path).toBe(kind)
})

test('only a rule that spells out a secret or protected file allows it', async () => {
  const allow = [{ tool: 'write' }, { path: '**' }, { path: 'certs' }, { path: 'dev/*.key' }, { path: '.dsh/tools' }]
  const { verdict } = await guarded(place(), { policy: { allow } })
  const wanted = { '.env': 'ask', 'a.key': 'ask', 'certs/a.key': 'ask', '.mcp.json': 'ask' }
  for (const [file_path, kind] of Object.entries({ ...wanted, 'dev/a.key': 'allow', '.dsh/tools/a.ts': 'allow' }))
    expect(await verdict('write', { file_path, content: '' }), file_path).toBe(kind)
})

test('deny rules hold in full-access, searches included, and allow rules do not lift read-only', async () => {
  const policy = { deny: [{ tool: 'read', path: 'private' }], allow: [{ tool: 'write' }] }
  const full = await guarded(place({ 'private/a': 'hush' }), { policy, mode: 'full-access' })
  expect(await full.verdict('read', { file_path: 'private/a' })).toBe('deny')
  expect(await full.value('grep', { pattern: 'hush' })).toEqual({ matches: [] })
  const reader = await guarded(place(), { policy, mode: 'read-only' })
  expect(await reader.verdict('write', { file_path: 'a', content: '' })).toBe('deny')
})

test('allowing a command does not allow it to escalate', async () => {
  const { verdict } = await guarded(place(), { policy: { allow: [{ command: 'ls' }] } })
  expect(await verdict('bash', { command: 'ls', escalate: { reason: 'r' } })).toBe('ask')
})

test('a misspelt rule is an error', async () => {
  await expect(guarded(place(), { policy: { deny: [{ comand: 'rm' }] } })).rejects.toThrow(/comand/)
})
