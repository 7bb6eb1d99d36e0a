import { expect, test } from 'vitest'
import { open } from '../../support/harness.ts'
import { hasSandbox, place } from '../../support/place.ts'
import { guarded } from '../../support/policy.ts'

test('minimal offers two tools, and its shell lasts until it exits or times out', async () => {
  const here = place({ 'é b/x': '' })
  const { bash, call, harness, agent } = await guarded(here, { preset: 'minimal', mode: 'full-access' })
  const offered = harness.service('tools').offered(agent)
  expect(offered.map(({ offer }) => offer.name)).toEqual(['bash', 'str_replace_editor'])
  await bash("cd 'é b'; N=4; twice() { echo $(($1 * 2)); }")
  expect(await bash('twice $N; cat; printf "$PWD"; echo oh >&2; false')).toEqual({
    exitCode: 1,
    stdout: `8\n${here.cwd}/é b`,
    stderr: 'oh\n',
    timedOut: false,
  })
  expect((await bash('echo "open')).exitCode).toBe(2)
  expect((await bash('cat <<E\n$N\nE')).stdout).toBe('4\n')
  expect((await bash('exec >/dev/null 2>&1')).exitCode).toBe(0)
  expect(await call('bash', { command: 'sleep 100', timeoutMs: 50 })).toMatchObject({
    value: { timedOut: true, exitCode: null },
    notes: [expect.stringContaining('shell has ended')],
  })
  expect(await bash('echo "$N$PWD"; exit 7')).toMatchObject({ exitCode: 7, stdout: `${here.cwd}\n` })
  await expect(bash('yes')).rejects.toThrow('32 MB')
  expect((await bash('echo back')).stdout).toBe('back\n')
})

test.runIf(hasSandbox)('the lasting shell follows the mode, and keeps no grant', async () => {
  const here = place({ '.env': 'hush' })
  const { bash, agent } = await guarded(here, { preset: 'minimal', answers: [{ kind: 'once' }] })
  expect((await bash('cat .env', { escalate: { reason: 'test', paths: ['.env'] } })).stdout).toBe('hush')
  expect((await bash('echo 1 > a; cat .env')).stdout).toBe('')
  agent.mode = 'read-only'
  expect((await bash('echo 2 > a')).exitCode).toBe(1)
  expect(here.read('a')).toBe('1\n')
})

test('the editor views, creates, replaces and inserts under policy', async () => {
  const here = place({ 'é b.txt': '\uFEFFone\r\ntwo', '.env': 'hush' })
  const { value, verdict, agent, logged } = await guarded(here, { preset: 'minimal' })
  const edit = (command: string, rest = {}) => value('str_replace_editor', { command, path: 'é b.txt', ...rest })
  await edit('insert', { insert_line: 0, new_str: 'zero\n' })
  await edit('insert', { insert_line: 3, insert_text: 'three' })
  await edit('str_replace', { old_str: 'one\ntwo', new_str: '$&\n2' })
  expect(here.read('é b.txt')).toBe('\uFEFFzero\r\n$&\r\n2\r\nthree')
  await edit('create', { path: 'a/b/c/d', file_text: '' })
  expect(logged('file/change')).toHaveLength(4)
  await expect(edit('str_replace', { old_str: 'e' })).rejects.toThrow(/^old_str occurs 3 times.*lines\.$/)
  await expect(edit('insert', { insert_line: 9, new_str: '' })).rejects.toThrow('has 4 lines')
  await expect(edit('create')).rejects.toThrow('needs file_text')
  agent.mode = 'read-only'
  expect(await edit('view', { view_range: [3, -1] })).toBe('     3\t2\n     4\tthree')
  expect(await edit('view', { path: '.' })).toBe('.env\na/b/\né b.txt')
  await expect(edit('view', { view_range: [5, 6] })).rejects.toThrow('has 4 lines')
  await expect(edit('create', { file_text: '' })).rejects.toThrow('read-only')
  expect(await verdict('str_replace_editor', { command: 'view', path: '.env' })).toBe('ask')
})

test('standard offers the core tools as direct calls, with readable and bounded results', async () => {
  const { harness, agent } = await open(place({ a: 'line\n'.repeat(20_000) }), { preset: 'standard' })
  const tools = harness.service('tools')
  const names = tools.offered(agent).map(({ offer }) => offer.name)
  expect(names).toEqual(expect.arrayContaining(['bash', 'edit', 'glob', 'grep', 'read', 'read_output', 'write']))
  expect(names).not.toContain('run_code')
  const signal = new AbortController().signal
  const outcome = await tools.dispatcher(agent).call({ name: 'grep', args: { pattern: 'line' }, signal })
  const { text } = tools.render('grep', outcome, agent)
  expect(text).toMatch(/^a:1:line\n.*read_output.*a:20000:line$/s)
  expect(text.length).toBeLessThan(50_200)
})
